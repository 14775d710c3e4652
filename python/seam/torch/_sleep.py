"""sleep and wake."""

import mmap
import weakref
from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate

import torch

from .. import _core
from .._borrow import borrow
from ._signals import signals_held
from ._slots import Slot, set_storage, slots_of

_ALIGNMENT = 256
_HUGE_PAGE = 2 << 20

# For each model that sleeps, the GPU of each tensor by name.
_homes: weakref.WeakKeyDictionary[torch.nn.Module, dict[str, torch.device]]
_homes = weakref.WeakKeyDictionary()


def sleep(model: torch.nn.Module) -> None:
    """Moves the model's parameters, gradients and buffers to the host, and frees their memory.

    They stay the same objects, and keep their ties. Until `wake`, it is a model on the CPU.
    """
    slots = [slot for slot in slots_of(model) if slot.tensor.is_cuda]
    homes = {place.name: slot.tensor.device for slot in slots for place in slot.places}
    with signals_held():
        move(slots, torch.device("cpu"))
        _homes.setdefault(model, {}).update(homes)
        if slots:
            torch.cuda.empty_cache()


def wake(model: torch.nn.Module) -> None:
    """Moves what `sleep` has moved back to its GPU, with the values that it has now."""
    slots = slots_of(model)
    homes = _homes.get(model, {})
    with signals_held():
        for device in set(homes.values()):
            move([slot for slot in slots if homes.get(slot.name) == device], device)
        _homes.pop(model, None)


def move(slots: Iterable[Slot], device: torch.device) -> None:
    """Moves whole storages, so views of one stay views. After a failure, nothing has moved."""
    tensors = [each for each in _with_relatives(slots) if each.device != device]
    for gpu in {each.device for each in tensors if each.is_cuda}:
        torch.cuda.synchronize(gpu)  # Any stream may be writing to them.
    relocate(tensors, device)


def relocate(tensors: list[torch.Tensor], device: torch.device) -> None:
    storages = [tensor.untyped_storage() for tensor in tensors]
    old = {_key(storage): storage for storage in storages}
    sizes = [storage.nbytes() for storage in old.values()]
    new = dict(zip(old, _allocate(sizes, device), strict=True))
    transfer = _core.Transfer()
    for key, storage in old.items():
        source = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
        transfer.add(borrow(source), borrow(new[key], writable=True))
    transfer.run()
    for tensor, storage in zip(tensors, storages, strict=True):
        set_storage(tensor, new[_key(storage)].untyped_storage(), like=tensor)


def _with_relatives(slots: Iterable[Slot]) -> list[torch.Tensor]:
    """The tensors, their gradients, and the bases of views, which would keep the old memory."""
    found: dict[int, torch.Tensor] = {}
    for slot in slots:
        for tensor in (place.tensor for place in slot.places):
            grad = tensor.grad if tensor.is_leaf else None
            if grad is not None and grad.layout != torch.strided:
                raise TypeError(f"{slot.name} has a sparse gradient; call zero_grad() first")
            found |= {id(each): each for each in (tensor, tensor._base, grad) if each is not None}
    return list(found.values())


def _key(storage: torch.UntypedStorage) -> tuple[int, int]:
    return storage.data_ptr(), storage.nbytes()


def _allocate(sizes: list[int], device: torch.device) -> list[torch.Tensor]:
    """On the host, one mapping of huge pages. Small ones cost more to touch than to fill."""
    rounded = [-(-size // _ALIGNMENT) * _ALIGNMENT for size in sizes]
    if device.type != "cpu" or sum(rounded) < _HUGE_PAGE:
        return [torch.empty(size, dtype=torch.uint8, device=device) for size in sizes]
    total = -(-sum(rounded) // _HUGE_PAGE) * _HUGE_PAGE
    pages = mmap.mmap(-1, total, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    with suppress(OSError):  # The kernel has no huge pages.
        pages.madvise(mmap.MADV_HUGEPAGE)
    # The threads of a copy would meet on one huge page at a time, and each clear it.
    _core.touch_pages(borrow(torch.frombuffer(pages, dtype=torch.uint8), writable=True))
    return [
        torch.frombuffer(pages, dtype=torch.uint8, count=size, offset=offset)
        if size != 0
        else torch.empty(0, dtype=torch.uint8, device=device)
        for size, offset in zip(sizes, accumulate(rounded, initial=0), strict=False)
    ]
