"""A tensor that is still in its file."""

import importlib
import operator
from typing import Any, NoReturn

from . import _core
from ._devices import ordinal_of, with_room


class StoredTensor:
    """A tensor of a checkpoint, or a part of one. Nothing is read until it is copied.

    It is also a source for `copy`, `copy_async` and `save_safetensors`.
    """

    __module__ = "seam"
    __slots__ = ("_stored",)

    def __init__(self, stored: _core.Stored) -> None:
        self._stored = stored

    @property
    def name(self) -> str:
        """Its name in the checkpoint. A part has that of its tensor."""
        return self._stored.name

    @property
    def shape(self) -> tuple[int, ...]:
        return self._stored.shape

    @property
    def dtype(self) -> str:
        """PyTorch's name of the type, such as "bfloat16"."""
        return self._stored.dtype

    @property
    def nbytes(self) -> int:
        return self._stored.nbytes

    def __getitem__(self, index: Any) -> "StoredTensor":
        """The part that integers, slices and `...` name, as in NumPy. Steps must be positive."""
        part, shape = self._stored, self.shape
        # From the last axis, because an integer removes its own.
        for axis, item in reversed(list(enumerate(_one_per_axis(index, len(shape))))):
            if isinstance(item, slice):
                taken = range(shape[axis])[item]
                if taken.step < 0:
                    raise ValueError("the step of a slice must be positive; flip it after loading")
                step = taken.step if len(taken) > 1 else 1
                part = part.slice(axis, taken.start, len(taken), step)
            else:
                part = part.select(axis, _position(item, axis, shape[axis]))
        return StoredTensor(part)

    def to(self, device: Any) -> _core.Tensor:
        """Reads it into new memory on the device."""
        ordinal = ordinal_of(device)
        return with_room(lambda: _core.load([self._stored], ordinal))[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError("a tensor in a file reaches NumPy only as a copy")
        return importlib.import_module("numpy").asarray(self.to("cpu"), dtype)

    def __dlpack__(self, *_arguments: Any, **_options: Any) -> NoReturn:
        raise BufferError(f"{self.name!r} is still in its file; call .to(device) on it first")

    __dlpack_device__ = __dlpack__

    def __repr__(self) -> str:
        return f"seam.StoredTensor(name={self.name!r}, shape={self.shape}, dtype={self.dtype!r})"


def _one_per_axis(index: Any, rank: int) -> list[Any]:
    """The items of an index, with whole slices in place of `...`."""
    items = list(index) if isinstance(index, tuple) else [index]
    dots = [at for at, item in enumerate(items) if item is Ellipsis]
    given = len(items) - len(dots)
    if len(dots) > 1:
        raise IndexError("an index can have only one `...`")
    if given > rank:
        raise IndexError(f"there are {given} indices, but the tensor has {rank} axes")
    for at in dots:
        items[at : at + 1] = [slice(None)] * (rank - given)
    return items


def _position(item: Any, axis: int, extent: int) -> int:
    # NumPy takes a bool for a mask, and keeps the axis for an array of one element.
    is_mask = isinstance(item, bool) or "bool" in str(getattr(item, "dtype", ""))
    if is_mask or not hasattr(item, "__index__") or getattr(item, "ndim", 0) != 0:
        raise TypeError(
            f"a stored tensor takes integers, slices and `...`, not a {type(item).__name__}; "
            "for a list of rows, give seam.copy a source_index"
        )
    position = operator.index(item)
    if not -extent <= position < extent:
        raise IndexError(f"the index {position} is outside axis {axis}, whose size is {extent}")
    return position % extent
