"""Finds a model's tensors in a checkpoint, before anything is written."""

import copy
import re
from dataclasses import dataclass, field

import torch

from .._checkpoint import Checkpoint
from .._stored import StoredTensor
from ._slots import Place, Slot

_FLOATS = {"float16", "bfloat16", "float32", "float64"}
_WRAPPER = re.compile(r"(?<![^.])(_orig_mod|module)\.")  # Of torch.compile and DataParallel.


@dataclass
class Match:
    checkpoint: Checkpoint
    stored: dict[Slot, StoredTensor] = field(default_factory=dict)
    computed: dict[Slot, torch.Tensor] = field(default_factory=dict)  # Meta buffers, never saved.
    missing: list[str] = field(default_factory=list)
    unexpected: list[str] = field(default_factory=list)


def dtype_name(tensor: torch.Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def match(model: torch.nn.Module, slots: list[Slot], checkpoint: Checkpoint, strict: bool) -> Match:
    """Raises one ValueError that lists all that does not fit."""
    keys = _keys_by_name(model, slots, checkpoint)
    found, faults = Match(checkpoint), []
    for slot in slots:
        named = [(place, keys.pop(place.name)) for place in slot.places if place.name in keys]
        stored = [checkpoint[key] for place, key in named if place.is_saved]
        if stored:
            found.stored[slot] = stored[0]
            faults += _misfits(slot, stored)
        elif any(place.is_saved for place in slot.places):
            found.missing.append(slot.name)
            if strict or slot.tensor.is_meta:
                faults.append(f"{slot.name} is missing")
        elif slot.tensor.is_meta:
            values = _computed(model, slot.places[0])
            if values is not None:
                found.computed[slot] = values
            else:
                faults.append(
                    f"{slot.name} is a buffer that is never saved, and has no values on the meta "
                    "device; make it on a real device"
                )
    # transformers lists what older versions of a model have saved.
    outdated = getattr(model, "_keys_to_ignore_on_load_unexpected", None) or ()
    found.unexpected = [k for k in keys.values() if not any(re.search(p, k) for p in outdated)]
    if strict:
        faults += [f"{key} is not in the model" for key in found.unexpected]
    if faults:
        title = f"the checkpoint does not fit the model{_wrapper_advice(found)}:"
        raise ValueError("\n  ".join([title, *faults]))
    return found


def _wrapper_advice(found: Match) -> str:
    keys = {_WRAPPER.sub("", key): key for key in found.unexpected}
    for name in found.missing:
        if key := keys.get(_WRAPPER.sub("", name)):
            step = "pass" if len(name) > len(key) else "save"
            return (
                f", which has {name} for {key}; {step} the inner model, which is `_orig_mod` of a "
                "compiled one and `module` of a parallel one"
            )
    return ""


def _keys_by_name(
    model: torch.nn.Module, slots: list[Slot], checkpoint: Checkpoint
) -> dict[str, str]:
    """transformers saves a model with a head, or without, under names that differ by a prefix."""
    keys = list(checkpoint.keys())
    names = {place.name for slot in slots for place in slot.places}
    prefix = f"{getattr(model, 'base_model_prefix', '')}."
    if prefix == "." or not names.isdisjoint(keys):
        return {key: key for key in keys}
    renamed = {
        (prefix + key if prefix + key in names else key.removeprefix(prefix)): key for key in keys
    }
    return renamed if len(renamed) == len(keys) else {key: key for key in keys}


def _misfits(slot: Slot, stored: list[StoredTensor]) -> list[str]:
    shape, dtype = tuple(slot.tensor.shape), dtype_name(slot.tensor)
    faults = [
        f"{each.name} is {each.dtype} {each.shape}, but the model has {dtype} {shape}"
        for each in stored
        if each.shape != shape or (each.dtype != dtype and not {each.dtype, dtype} <= _FLOATS)
    ]
    return faults or [
        f"{stored[0].name} and {other.name} differ, but the model ties them"
        for other in stored[1:]
        if not _have_equal_bytes(stored[0], other)
    ]


def _have_equal_bytes(*pair: StoredTensor) -> bool:
    first, second = (torch.from_dlpack(each.to("cpu")).reshape(-1) for each in pair)
    if first.dtype != second.dtype:
        return False
    return bool(first.numel() == 0 or first.view(torch.uint8).equal(second.view(torch.uint8)))


def _computed(model: torch.nn.Module, place: Place) -> torch.Tensor | None:
    """The values that a model of transformers gives one of its buffers, such as `inv_freq`.

    They are computed in a copy of the module, twice. A buffer that is left alone, or gets random
    values, then comes out different.
    """
    path = place.name.split(".")[:-1]
    owners = [model.get_submodule(".".join(path[:depth])) for depth in range(len(path), -1, -1)]
    initialise = next((m._init_weights for m in owners if hasattr(m, "_init_weights")), None)
    if not callable(initialise) or not hasattr(model, "base_model_prefix"):
        return None
    results = []
    for filler in (0, 1):
        module = _on_meta(place.module)
        setattr(module, place.attribute, torch.full_like(place.tensor, filler, device="cpu"))
        with torch.device("cpu"), torch.no_grad():
            initialise(module)
        results.append(getattr(module, place.attribute))
    return results[0] if not results[0].is_meta and torch.equal(*results) else None


def _on_meta(module: torch.nn.Module) -> torch.nn.Module:
    """A copy that shares no tensor with `module`."""
    made = copy.copy(module)
    made._modules = {k: v if v is None else _on_meta(v) for k, v in module._modules.items()}
    for table in ("_parameters", "_buffers"):
        tensors = getattr(module, table).items()
        vars(made)[table] = {k: v if v is None else v.detach().to("meta") for k, v in tensors}
    return made
