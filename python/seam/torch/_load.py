"""load_model."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from .. import _checkpoint, _core
from .._borrow import borrow
from .._checkpoint import Checkpoint
from .._stored import StoredTensor
from ._match import match
from ._signals import signals_held
from ._slots import device_for, slots_of

Source = str | os.PathLike[str] | Checkpoint


def load_model(
    model: torch.nn.Module, path: Source, *, device: Any = None, strict: bool = True
) -> tuple[list[str], list[str]]:
    """Fills the model from a safetensors file, an index, a folder or an open checkpoint.

    Tensors are written where they are, unless `device` names another place. A model on the meta
    device gets PyTorch's memory on `device`: by default the GPU, if PyTorch has one. Floating
    tensors keep the model's dtype. Returns the missing and the unexpected names, which are errors
    if `strict` is true. A mismatch raises ValueError before anything is written. The tensors stay
    the same objects, so an optimizer may be made first.
    """
    slots = slots_of(model)
    is_new = any(slot.tensor.is_meta for slot in slots)
    target = device_for(slots, device if is_new or device is not None else "cpu")
    with opened(path) as checkpoint:
        found = match(model, slots, checkpoint, strict)
        fresh = {slot: values.to(target) for slot, values in found.computed.items()}
        for slot in slots:
            tensor = slot.tensor
            moves = tensor.device != target and (
                device is not None or is_new and not tensor.is_cuda
            )
            if slot in found.stored and moves:
                fresh[slot] = torch.empty_like(tensor, device=target)
            elif moves and slot not in fresh:
                fresh[slot] = tensor.detach().to(target)
        pairs = [(stored, fresh.get(slot, slot.tensor)) for slot, stored in found.stored.items()]
        with signals_held():
            read_into(pairs)
            for slot, values in fresh.items():
                slot.set_memory(values)
    return found.missing, found.unexpected


@contextmanager
def opened(source: Source, **options: Any) -> Iterator[Checkpoint]:
    if isinstance(source, Checkpoint):
        yield source
    else:
        with _checkpoint.open(source, **options) as checkpoint:
            yield checkpoint


def read_into(pairs: list[tuple[StoredTensor, torch.Tensor]]) -> None:
    transfer = _core.Transfer()
    for stored, tensor in pairs:
        transfer.add(borrow(stored), borrow(tensor, writable=True))
    transfer.run()
