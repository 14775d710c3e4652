"""The parameters and buffers of a model, with those that are tied taken together."""

from dataclasses import dataclass, field
from typing import Any

import torch

from .._devices import CPU, ordinal_of
from ._offloaded import Offloaded


@dataclass(frozen=True)
class Place:
    """An attribute of a module, and the tensor that it had when the model was looked at."""

    name: str
    module: torch.nn.Module
    attribute: str
    tensor: torch.Tensor

    @property
    def is_saved(self) -> bool:
        return self.attribute not in self.module._non_persistent_buffers_set


@dataclass(eq=False)
class Slot:
    """One tensor, and all the places that have it."""

    places: list[Place] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.places[0].name

    @property
    def tensor(self) -> torch.Tensor:
        return self.places[0].tensor

    @property
    def is_parameter(self) -> bool:
        return all(isinstance(place.tensor, torch.nn.Parameter) for place in self.places)

    def set_memory(self, values: torch.Tensor) -> None:
        """Gives its tensors other memory. They stay the same objects, as under `Module.to`."""
        for place in self.places:
            set_memory(place.tensor, values)

    def replace(self, values: torch.Tensor) -> dict[torch.Tensor, torch.Tensor]:
        """Puts new objects in its places, and returns the old one for each."""
        made: dict[int, torch.Tensor] = {}
        for place in self.places:
            old = place.tensor
            if id(old) not in made:
                is_parameter = isinstance(old, torch.nn.Parameter)
                new = torch.nn.Parameter(values, old.requires_grad) if is_parameter else values
                new.__dict__.update(old.__dict__)
                made[id(old)] = new
            setattr(place.module, place.attribute, made[id(old)])
        return {made[id(place.tensor)]: place.tensor for place in self.places}


def set_storage(tensor: torch.Tensor, storage: torch.UntypedStorage, like: torch.Tensor) -> None:
    """Makes `tensor` show `storage` as `like` shows its own.

    A plain `tensor.data = ...` would also decide whether it is a tensor for inference only.
    """
    with torch.inference_mode(tensor.is_inference()):
        view = torch.empty(0, dtype=like.dtype, device=storage.device)
        view.set_(storage, like.storage_offset(), like.shape, like.stride())
        if like.is_conj():
            view = view.conj()
        if like.is_neg():
            view = torch._neg_view(view)
        if tensor.is_meta:
            _leave_meta(tensor, view)
        else:
            tensor.data = view


def _leave_meta(tensor: torch.Tensor, values: torch.Tensor) -> None:
    """`data` cannot be set across that border.

    This is the core of `torch.utils.swap_tensors`, which would refuse a parameter that anything has
    been computed from, as `weight_norm` does when a model is made.
    """
    torch._C._swap_tensor_impl(tensor, values.detach().requires_grad_(tensor.requires_grad))
    for name in ("_backward_hooks", "_post_accumulate_grad_hooks"):
        if hooks := getattr(tensor, name):
            setattr(tensor, name, hooks)  # That registers them again.


def set_memory(tensor: torch.Tensor, values: torch.Tensor) -> None:
    set_storage(tensor, values.untyped_storage(), values)


def slots_of(model: torch.nn.Module) -> list[Slot]:
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"the model is a {type(model).__name__}; give a torch.nn.Module")
    slots: dict[object, Slot] = {}
    for prefix, module in model.named_modules(remove_duplicate=False):
        for attribute, tensor in (*module._parameters.items(), *module._buffers.items()):
            if tensor is None:
                continue
            name = f"{prefix}.{attribute}" if prefix else attribute
            _check_plain(name, tensor)
            place = Place(name, module, attribute, tensor)
            slots.setdefault(_identity(tensor), Slot()).places.append(place)
    return list(slots.values())


def _check_plain(name: str, tensor: torch.Tensor) -> None:
    if isinstance(tensor, Offloaded):
        raise TypeError(f"{name} is offloaded; leave the `with offload(...)` block first")
    if torch.nn.parameter.is_lazy(tensor):
        raise ValueError(f"{name} has no shape yet; run the model once first")
    is_wrapper = torch._C._dispatch_keys(tensor).has(torch._C.DispatchKey.Python)
    if is_wrapper or tensor.layout != torch.strided or tensor.is_quantized or tensor.is_nested:
        raise TypeError(f"{name} is not a plain dense tensor, but distributed, sparse or quantized")


def _identity(tensor: torch.Tensor) -> object:
    """Tensors are tied if they are one object, or show the same memory in the same way."""
    if tensor.is_meta or tensor.numel() == 0 or tensor.is_conj() or tensor.is_neg():
        return id(tensor)
    return (tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride())


def device_for(slots: list[Slot], device: Any) -> torch.device:
    """The one named, or else the model's GPU, the current GPU, or the CPU if PyTorch has no GPU."""
    if device is None:
        default = "cuda" if torch.cuda.is_available() else "cpu"
        device = next((slot.tensor.device for slot in slots if slot.tensor.is_cuda), default)
    ordinal = ordinal_of(device)
    return torch.device("cpu") if ordinal == CPU else torch.device("cuda", ordinal)
