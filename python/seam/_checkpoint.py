"""Reads safetensors checkpoints."""

import os
import re
from collections.abc import Iterable, Iterator, KeysView, Mapping
from typing import Any, Literal, TypeAlias, TypeVar

from . import _core
from ._borrow import borrow, is_lazy_view
from ._copy import copy
from ._devices import handle_of, ordinal_of, with_room
from ._stored import StoredTensor

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Route: TypeAlias = Literal["cached", "sequential", "direct", "mapped"]
_Key = TypeVar("_Key", bound=str | StoredTensor)
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(?<!\.safetensors)(?<!\.json)")


class Checkpoint(Mapping[str, StoredTensor]):
    """The tensors of a checkpoint by name, in the order of its files. `seam.open` makes one."""

    __module__ = "seam"
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self, path: Path, route: Route | None = None) -> None:
        self._path = os.fsdecode(path)
        try:
            self._files = _core.Checkpoint.open(os.fsencode(path), route)
        except FileNotFoundError as fault:
            if os.path.lexists(path) or not _HUB_NAME.fullmatch(self._path):
                raise
            advice = "for a model on the Hub, give what huggingface_hub.snapshot_download returns"
            raise FileNotFoundError(fault.errno, f"{fault.strerror}; {advice}") from None
        self._is_closed = False
        self._positions = {name: at for at, name in enumerate(self._files.names())}

    @property
    def metadata(self) -> dict[str, str]:
        """The strings that were saved with the tensors."""
        return self._files.metadata

    @property
    def route(self) -> str:
        """How the files are read."""
        return self._files.route

    @property
    def route_reason(self) -> str:
        """Why it has that route."""
        return self._files.route_reason

    def __getitem__(self, name: str) -> StoredTensor:
        return StoredTensor(self._files.tensor(self._positions[name]))

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)

    def keys(self) -> KeysView[str]:
        return self._positions.keys()

    def load(
        self, keys: Iterable[str | StoredTensor] | None = None, device: Any = "cuda"
    ) -> dict[str, _core.Tensor]:
        """Reads all the tensors, or those of `keys`, into new memory as one batch.

        A key is a name, or a part of a tensor. Tensors under 32 MiB share blocks of up to 64 MiB,
        and a block is freed with the last of them.
        """
        ordinal = ordinal_of(device)
        if keys is None:
            names = list(self._positions)
            parts = list(map(self._files.tensor, range(len(names))))
        else:
            chosen = self._choose([keys] if isinstance(keys, str | StoredTensor) else keys)
            names, parts = list(chosen), [each._stored for each in chosen.values()]
        return dict(zip(names, with_room(lambda: _core.load(parts, ordinal)), strict=True))

    def load_into(self, tensors: Mapping[_Key, Any], stream: Any = None) -> None:
        """Reads into arrays that exist, as one batch that follows `stream` as `copy` does.

        A key is a name, or a part of a tensor. One ValueError lists every name, shape and dtype
        that does not fit, and nothing has then been written. `copy` converts to another dtype.
        """
        if not isinstance(tensors, Mapping):
            raise TypeError(f"give a dict of arrays by name, not a {type(tensors).__name__}")
        handle = handle_of(stream)
        faults: list[str] = []
        copies: list[tuple[StoredTensor, Any, _core.Array]] = []
        for key, out in tensors.items():
            try:
                copies.append(self._match(key, out, handle))
            except ValueError as fault:
                faults.append(f"\n  {fault}")
        copies.sort(key=lambda each: self._positions.get(each[0].name, 0))
        transfer = _core.Transfer()
        for part, out, target in copies:
            try:
                if not is_lazy_view(out):
                    transfer.add(borrow(part), target)
            except ValueError as fault:
                faults.append(f"\n  {part.name!r}: {fault}")
        if faults:
            raise ValueError(f"nothing was loaded from {self._path!r}, because:{''.join(faults)}")
        if handle is not None and not all(target.on_gpu for _, _, target in copies):
            _core.wait_for_stream(handle)  # Its work may use pinned memory.
        transfer.run()
        for part, out, _ in copies:
            if is_lazy_view(out):
                copy(part, out, stream=stream)

    def close(self) -> None:
        """Closes the files. What has been loaded stays, and copies that have started finish."""
        self._is_closed = True
        self._files.close()

    def __enter__(self) -> "Checkpoint":  # noqa: PYI034 (Python 3.10 has no Self)
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<seam.Checkpoint {self._path!r} of {len(self)} tensors>"

    def _choose(self, keys: Iterable[str | StoredTensor]) -> dict[str, StoredTensor]:
        distinct = dict.fromkeys(keys)
        missing = [key for key in distinct if not isinstance(key, StoredTensor) and key not in self]
        if missing:
            raise KeyError(f"{self._path!r} has no tensor {', '.join(map(repr, missing))}")
        chosen: dict[str, StoredTensor] = {}
        for key in distinct:
            part = key if isinstance(key, StoredTensor) else self[key]
            if chosen.setdefault(part.name, part) is not part:
                raise ValueError(f"two keys are of {part.name!r}; load the second with to()")
        return chosen

    def _match(
        self, key: str | StoredTensor, out: Any, stream: int | None
    ) -> tuple[StoredTensor, Any, _core.Array]:
        if not isinstance(key, StoredTensor) and key not in self:
            raise ValueError(f"{key!r} is not in the checkpoint")
        part = key if isinstance(key, StoredTensor) else self[key]
        try:
            target = borrow(out, stream, writable=not is_lazy_view(out))
        except (ValueError, TypeError, BufferError) as fault:
            raise ValueError(f"{part.name!r} cannot be written: {fault}") from None
        if (part.dtype, part.shape) != (target.dtype, target.shape):
            raise ValueError(
                f"{part.name!r} is {part.dtype} {part.shape}, "
                f"but its target is {target.dtype} {target.shape}"
            )
        return part, out, target


def open(path: Path, route: Route | None = None) -> Checkpoint:
    """Opens a safetensors file, an index of several, or a model's folder, and reads the headers.

    The `route` is "cached" (through the page cache), "sequential" (the same, for one pass over a
    large file), "direct" (past the page cache) or "mapped" (a GPU reads the page cache itself).
    Without one, a GPU reads a large checkpoint straight from the page cache if it is there and
    cores are few. The result's `route` and `route_reason` tell.
    """
    return Checkpoint(path, route)


def load_safetensors(path: Path, device: Any = "cuda") -> dict[str, _core.Tensor]:
    """All the tensors of a file, an index or a model's folder by name, on the device."""
    with Checkpoint(path) as checkpoint:
        return checkpoint.load(device=device)
