"""The objects that `offload` puts into a model, and their way out again."""

import torch

from ._offloaded import Offloaded
from ._slots import Slot, set_memory

_HOST = torch.device("cpu")


class Swaps:
    def __init__(self, model: torch.nn.Module, slots: list[Slot]) -> None:
        self._model = model
        self._homes = [(place, place.tensor.device) for slot in slots for place in slot.places]
        self._originals: dict[torch.Tensor, torch.Tensor] = {}

    def replace(self, slot: Slot, values: torch.Tensor) -> dict[torch.Tensor, torch.Tensor]:
        made = slot.replace(values)
        self._originals |= made
        return made

    def put_back(self) -> None:
        """What has been assigned, tied or deleted in the meantime stays so."""
        modules = {*self._model.modules(), *(place.module for place, _ in self._homes)}
        entries = [
            (module, name, tensor)
            for module in modules
            for name, tensor in (*module._parameters.items(), *module._buffers.items())
            if tensor is not None
        ]
        for module, name, tensor in entries:
            if tensor in self._originals:
                original = self._originals[tensor]
                if isinstance(original, torch.nn.Parameter):
                    with torch.inference_mode(original.is_inference()):
                        original.requires_grad_(tensor.requires_grad)
                setattr(module, name, original)
        for module, name, tensor in entries:
            if isinstance(tensor, Offloaded) and tensor not in self._originals:
                setattr(module, name, _with_memory(tensor))
        self._bring_newcomers_home()

    def _bring_newcomers_home(self) -> None:
        known = {place.tensor for place, _ in self._homes}
        for place, home in self._homes:
            now = getattr(place.module, place.attribute, None)
            if isinstance(now, torch.Tensor) and now not in known and not now.is_meta:
                there = _HOST if home.type == "meta" else home
                if now.device != there:
                    set_memory(now, now.detach().to(there))


def _with_memory(view: Offloaded) -> torch.Tensor:
    """For a view of a weight that has become a part of the model."""
    with torch.inference_mode(False):
        values = view.detach().to(_HOST, copy=True)
        is_parameter = isinstance(view, torch.nn.Parameter)
        return torch.nn.Parameter(values, view.requires_grad) if is_parameter else values
