"""The tensor that stands in for an offloaded weight.

It has no memory. Each operator that meets it, in whichever module, borrows the weight for as long
as it takes to enqueue its kernels. So no module needs a hook, and no weight is seen while away.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import torch

from .. import _core
from .._checkpoint import Checkpoint
from .._devices import with_room

_aten = torch.ops.aten

# These need only a shape, so they bring nothing in.
_VIEWS = {
    _aten.alias.default,
    _aten.detach.default,
    _aten.expand.default,
    _aten.permute.default,
    _aten.select.int,
    _aten.slice.Tensor,
    _aten.t.default,
    _aten.transpose.int,
    _aten.unsqueeze.default,
    _aten.view.default,
}


@dataclass(eq=False)
class Weight:
    """The bytes of one parameter, which all its views share."""

    name: str
    device: torch.device
    # A tensor if they stay on the device, and None once the offload has ended.
    bytes: _core.Weight | torch.Tensor | None
    checkpoint: Checkpoint | None  # The one that they come from.

    def lend(self, writes: bool) -> torch.Tensor:
        """The loan ends when PyTorch drops this memory."""
        if self.bytes is None:
            raise RuntimeError(f"{self.name} was taken from a model whose offload has ended")
        if self.checkpoint is not None and self.checkpoint._is_closed:
            raise ValueError(
                f"the checkpoint of {self.name} is closed; keep it open until the offload has ended"
            )
        if self.checkpoint is not None and writes:
            raise RuntimeError(
                f"{self.name} is read from a checkpoint, so a change to it would be lost; call "
                "load_model first, and offload without a checkpoint"
            )
        if isinstance(self.bytes, torch.Tensor):
            return self.bytes
        gpu = self.device.index
        stream = None if gpu is None else torch._C._cuda_getCurrentRawStream(gpu)
        return torch.utils.dlpack.from_dlpack(self.bytes.lend(writes, stream))


class Offloaded(torch.Tensor):  # type: ignore[misc, unused-ignore]
    """A weight, or a view of one."""

    _weight: Weight
    _layout: torch.Tensor  # On the meta device.

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment, unused-ignore]

    def __repr__(self, **_options: Any) -> str:  # type: ignore[override, unused-ignore]
        return f"Offloaded({self._weight.name!r}, {tuple(self.shape)}, {self.dtype})"

    def data_ptr(self) -> NoReturn:
        raise RuntimeError(
            f"{self._weight.name} is offloaded, so it has no address; use its clone(), or do this "
            "after the with block"
        )

    def __reduce_ex__(self, _protocol: Any) -> NoReturn:
        self.data_ptr()

    @property
    def data(self) -> torch.Tensor:
        return super().data

    @data.setter
    def data(self, values: torch.Tensor) -> None:
        """`weight.data += 1`, and a `model.to` that changes nothing, assign what is there."""
        if not isinstance(values, Offloaded) or values._identity() != self._identity():
            self._refuse_other_data()

    def _refuse_other_data(self) -> NoReturn:
        raise RuntimeError(
            f"{self._weight.name} is offloaded, so it cannot get other data, another dtype or "
            "another device; change it with copy_(), or do this outside the with block"
        )

    def _identity(self) -> object:
        return self._weight, self.dtype, self.shape, self.stride(), self.storage_offset()

    @classmethod
    def __torch_dispatch__(  # type: ignore[override, unused-ignore]
        cls, operator: Any, _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if operator in _VIEWS:
            return stand_in(args[0]._weight, operator(args[0]._layout, *args[1:], **kwargs))
        loans = _Loans()
        for position, name in _written_arguments(operator):
            target = args[position] if position < len(args) else kwargs.get(name)
            _map(target, functools.partial(loans.lend_to_write, operator))
        try:
            args = [_map(each, loans.lend) for each in args]
            kwargs = {name: _map(each, loans.lend) for name, each in kwargs.items()}
            return _map(operator(*args, **kwargs), loans.hide)
        finally:
            loans.held.clear()


def stand_in(weight: Weight, layout: torch.Tensor) -> Offloaded:
    if torch.is_inference_mode_enabled():
        with torch.inference_mode(False):  # A view must be of the same kind as its base.
            return stand_in(weight, layout)
    made: Offloaded = torch.Tensor._make_wrapper_subclass(
        Offloaded,
        layout.shape,
        layout.stride(),
        layout.storage_offset(),
        dtype=layout.dtype,
        device=weight.device,
    )
    made._weight, made._layout = weight, layout
    return made


def convert_or_refuse(
    module: Any, change: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True
) -> Any:
    """Takes the place of `Module._apply`, which is behind `to`, `half` and the like.

    That goes a tensor at a time, so it would convert the first buffers before a weight refused.
    """
    for each in module.parameters(recurse):
        if isinstance(each, Offloaded):
            alike = torch.empty(0, dtype=each.dtype, device=each.device)
            if change(alike) is not alike:
                each._refuse_other_data()
    # Some libraries override `_apply` without the argument `recurse`.
    return type(module)._apply(module, change, *(() if recurse else (False,)))


class _Loans:
    """The weights of one operator."""

    def __init__(self) -> None:
        self.held: dict[Weight, torch.Tensor] = {}

    def lend(self, tensor: torch.Tensor, writes: bool = False) -> torch.Tensor:
        if not isinstance(tensor, Offloaded):
            return tensor
        weight, layout = tensor._weight, tensor._layout
        if weight not in self.held:
            self.held[weight] = self._borrow(weight, writes)
        elements = self.held[weight].view(layout.dtype)
        return elements.as_strided(layout.shape, layout.stride(), layout.storage_offset())

    def lend_to_write(self, operator: Any, tensor: torch.Tensor) -> torch.Tensor:
        if isinstance(tensor, Offloaded) and torch.Tag.inplace_view in operator.tags:
            raise RuntimeError(f"{operator} cannot reshape the offloaded {tensor._weight.name}")
        return self.lend(tensor, writes=True)

    def hide(self, result: torch.Tensor) -> torch.Tensor:
        """Turns a result that is a view of a weight into a stand-in, so that the loan can end."""
        if result.layout != torch.strided or result.is_nested:
            return result
        address = result.untyped_storage().data_ptr()
        for weight, loan in self.held.items():
            if loan.data_ptr() != address:
                continue
            if result.is_conj() or result.is_neg():
                raise RuntimeError(f"the offloaded {weight.name} has no lazy views; clone() it")
            elements = torch.empty_like(loan, device="meta").view(result.dtype)
            layout = elements.as_strided(result.shape, result.stride(), result.storage_offset())
            return stand_in(weight, layout)
        return result

    def _borrow(self, weight: Weight, writes: bool) -> torch.Tensor:
        try:
            return with_room(lambda: weight.lend(writes))
        except MemoryError:
            names = ", ".join(each.name for each in [*self.held, weight])
            raise MemoryError(
                f"there is no room on {weight.device} for {names}, which one operator needs; "
                "raise the budget, or free other memory there. Threads that run the model at once "
                "share the budget, and each needs room for the weights of one operator"
            ) from None


@functools.cache
def _written_arguments(operator: Any) -> list[tuple[int, str]]:
    return [
        (position, argument.name)
        for position, argument in enumerate(operator._schema.arguments)
        if argument.alias_info is not None and argument.alias_info.is_write
    ]


def _map(value: Any, change: Callable[[torch.Tensor], torch.Tensor]) -> Any:
    """Applies `change` to the tensors in an operator's argument or result."""
    if isinstance(value, torch.Tensor):
        return change(value)
    if isinstance(value, list):
        return [_map(each, change) for each in value]
    if isinstance(value, tuple):
        return tuple(_map(each, change) for each in value)
    return value
