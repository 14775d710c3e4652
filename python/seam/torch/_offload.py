"""offload."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NoReturn

import torch

from .. import _core
from .._borrow import borrow
from .._copy import copy
from .._devices import CPU, with_room
from .._sizes import bytes_of
from ._load import Source, opened, read_into
from ._match import Match, dtype_name, match
from ._offloaded import Weight, convert_or_refuse, stand_in
from ._signals import signals_held
from ._sleep import move
from ._slots import Slot, device_for, set_memory, slots_of
from ._swaps import Swaps

_HOST = torch.device("cpu")
_SMALL_BYTES = 1 << 20


class Offload:
    """What `with offload(...)` gives."""

    __module__ = "seam.torch"

    def __init__(self, device: torch.device, budget: int, fixed_bytes: int) -> None:
        self.device = device  #: Where the model runs, and its inputs belong.
        gpu = device.index
        stream = None if gpu is None else torch.cuda.current_stream(gpu).cuda_stream
        room = max(budget - fixed_bytes, 1)
        self._store = _core.WeightStore.open(CPU if gpu is None else gpu, room, stream)
        self._fixed_bytes = fixed_bytes

    def stats(self) -> dict[str, int]:
        """`held_bytes` on the device, `host_bytes`, `pinned_bytes`, `bytes_in` and `bytes_out`."""
        stats = self._store.stats()
        stats["held_bytes"] += self._fixed_bytes
        return stats

    def _add(self, source: Any) -> _core.Weight:
        return with_room(lambda: self._store.add(borrow(source)))


@contextmanager
def offload(
    model: torch.nn.Module,
    budget: int | str,
    checkpoint: Source | None = None,
    *,
    device: Any = None,
    strict: bool = True,
) -> Iterator[Offload]:
    """Runs the model with at most `budget` bytes of its parameters and buffers on the device.

    The budget may be a size such as "8GB". The rest waits on the host, or in `checkpoint`, which
    the model may then be on the meta device for, and whose parameters are read-only. The device is
    by default the GPU, or the CPU if PyTorch has none. The gradient of a parameter is refused.
    Afterwards the model's tensors are where they were.
    """
    budget = bytes_of(budget, "the budget")
    slots = slots_of(model)
    target = device_for(slots, device)
    fixed, small, spilled = _divide(slots, budget)
    with ExitStack() as undo:
        found = None
        if checkpoint is not None:
            found = match(model, slots, undo.enter_context(opened(checkpoint)), strict)
        elif meta := [slot.name for slot in slots if slot.tensor.is_meta]:
            raise ValueError(f"{meta[0]} is on the meta device; give a checkpoint for its values")
        session = Offload(target, budget, sum(slot.tensor.nbytes for slot in [*fixed, *small]))
        memory = undo.enter_context(ExitStack())  # It ends after the objects have been put back.
        swaps = Swaps(model, slots)
        undo.callback(swaps.put_back)
        try:
            with signals_held() as deliver, torch.inference_mode(False), torch.no_grad():
                overridden = [slot for slot in fixed if found and slot in found.stored]
                _clear_gpus([*small, *spilled, *overridden], memory)
                for slot in fixed:
                    _fix(slot, target, found, swaps, memory)
                for slot in [*small, *spilled]:
                    deliver()
                    _spill(slot, session, slot in small, found, swaps, memory)
                for parameter in model.parameters():
                    if parameter.requires_grad and not parameter.is_inference():
                        undo.callback(parameter.register_hook(_refuse_gradient).remove)
                for module in model.modules():
                    undo.callback(vars(module).pop, "_apply", None)
                    vars(module)["_apply"] = partial(convert_or_refuse, module)
            yield session
        finally:
            with signals_held():
                undo.close()


def _divide(slots: list[Slot], budget: int) -> tuple[list[Slot], set[Slot], list[Slot]]:
    """The slots that must stay on the device, the small ones that do, and those that come and go.

    Small parameters stay as far as there is room, because bringing one in costs as much as bringing
    in a large one.
    """
    fixed = list(filter(_must_stay, slots))
    rest = sorted(set(slots) - set(fixed), key=lambda slot: (slot.tensor.nbytes, slot.name))
    buffers = sum(slot.tensor.nbytes for slot in fixed)
    largest = rest[-1].tensor.nbytes if rest else 0
    if budget < max(buffers + largest, 1):
        raise ValueError(
            f"the budget is {budget} bytes, but the model's buffers, its recurrent layers and its "
            f"largest parameter need {buffers + largest}; raise it"
        )
    room = min(budget // 16, budget - buffers - 2 * largest)
    small = set()
    for slot in rest:
        room -= slot.tensor.nbytes
        if room < 0 or slot.tensor.nbytes > _SMALL_BYTES:
            break
        small.add(slot)
    stays = {*fixed, *small}
    return fixed, small, [slot for slot in slots if slot not in stays]


def _must_stay(slot: Slot) -> bool:
    """Operators may write a buffer without saying so, and a recurrent layer takes addresses."""
    is_recurrent = any(isinstance(place.module, torch.nn.RNNBase) for place in slot.places)
    return not slot.is_parameter or is_recurrent or slot.tensor.numel() == 0


def _clear_gpus(slots: list[Slot], undo: ExitStack) -> None:
    for gpu in {slot.tensor.device for slot in slots if slot.tensor.is_cuda}:
        there = [slot for slot in slots if slot.tensor.device == gpu]
        move(there, _HOST)
        undo.callback(move, there, gpu)
        torch.cuda.empty_cache()


def _fix(
    slot: Slot, device: torch.device, found: Match | None, swaps: Swaps, undo: ExitStack
) -> None:
    if found is not None and slot in found.stored:
        given = torch.empty_like(slot.tensor, device=_HOST)
        read_into([(found.stored[slot], given)])
    elif found is not None and slot in found.computed:
        given = found.computed[slot]
    else:
        undo.callback(_bring_home, slot, slot.tensor.device)
        slot.set_memory(slot.tensor.to(device))
        return
    for new, old in swaps.replace(slot, given.to(device, copy=True)).items():
        undo.callback(_keep_if_changed, new, old, given)


def _bring_home(slot: Slot, home: torch.device) -> None:
    slot.set_memory(slot.tensor.detach().to(home))


def _keep_if_changed(new: torch.Tensor, old: torch.Tensor, given: torch.Tensor) -> None:
    """A buffer cannot refuse a change, as a parameter from a checkpoint does."""
    now = new.detach().to(_HOST)
    is_alike = (now.dtype, now.shape) == (given.dtype, given.shape)
    if not is_alike or not _flat(now.contiguous()).equal(_flat(given.contiguous())):
        set_memory(old, now)


def _spill(
    slot: Slot, session: Offload, stays: bool, found: Match | None, swaps: Swaps, undo: ExitStack
) -> None:
    """One that `stays` gets a stand-in too, so that the budget decides nothing but the speed."""
    stored = None if found is None else found.stored.get(slot)
    held: _core.Weight | torch.Tensor
    if stored is not None and stored.dtype == dtype_name(slot.tensor) and not stays:
        layout = torch.empty(stored.shape, dtype=slot.tensor.dtype, device="meta")
        held = session._add(stored)
    else:
        layout = torch.empty_like(slot.tensor, device="meta")
        values = slot.tensor.detach().resolve_conj().resolve_neg()
        if stored is not None or values.stride() != layout.stride():
            values = torch.empty_like(layout, device=_HOST)
            copy(slot.tensor if stored is None else stored, values)
        held = _flat(values).to(session.device, copy=True) if stays else session._add(_flat(values))
    checkpoint = None if found is None or stored is None else found.checkpoint
    weight = Weight(slot.name, session.device, held, checkpoint)
    undo.callback(setattr, weight, "bytes", None)
    if stored is None:
        undo.callback(_restore, slot, weight, layout)
        slot.set_memory(slot.tensor.new_empty(0))  # The host need not have it twice.
    swaps.replace(slot, stand_in(weight, layout))


def _restore(slot: Slot, weight: Weight, layout: torch.Tensor) -> None:
    assert weight.bytes is not None
    with torch.inference_mode(False):
        values = torch.empty_like(layout, device=_HOST)
    if isinstance(weight.bytes, torch.Tensor):
        _flat(values).copy_(weight.bytes)
    else:
        weight.bytes.read(borrow(_flat(values), writable=True))
    slot.set_memory(values)


def _flat(dense: torch.Tensor) -> torch.Tensor:
    """The bytes of a tensor without gaps, in the order in which they lie."""
    return dense.as_strided((dense.numel(),), (1,)).view(torch.uint8)


def _refuse_gradient(_gradient: torch.Tensor) -> NoReturn:
    raise RuntimeError(
        "seam.torch.offload is for inference, and keeps no gradient of a parameter; run the model "
        "under torch.no_grad(), or call requires_grad_(False) on it first"
    )
