"""Devices and streams, as the frameworks spell them."""

import operator
import re
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from . import _core

CPU = -1

_NAME = re.compile(r"(cpu|cuda|gpu)(?::([0-9]{1,9}))?")
_Result = TypeVar("_Result")


def ordinal_of(device: Any) -> int:
    """The number of the GPU that `device` names, or CPU."""
    if hasattr(device, "platform"):  # JAX
        name = f"{device.platform}:{device.local_hardware_id or 0}"
    elif hasattr(type(device), "pci_bus_id"):  # CuPy
        name = f"cuda:{device.id}"
    elif hasattr(device, "__index__") and not isinstance(device, bool):
        name = f"cuda:{operator.index(device)}"
    else:
        name = str(device)
    found = _NAME.fullmatch(name.lower())
    if found is None:
        raise ValueError(f"the device is {device!r}; give 'cpu', 'cuda' or 'cuda:N'")
    if found[1] == "cpu":
        return CPU
    return _core.current_gpu() if found[2] is None else int(found[2])


def handle_of(stream: Any) -> int | None:
    """CUDA's handle of a stream, or None for None."""
    if stream is None:
        return None
    if hasattr(stream, "cuda_stream"):  # PyTorch
        return int(stream.cuda_stream)
    if hasattr(stream, "ptr"):  # CuPy
        return int(stream.ptr)
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    if isinstance(stream, int) and not isinstance(stream, bool) and 0 <= stream < 1 << 64:
        return stream
    raise TypeError(f"the stream is {stream!r}; give a PyTorch or CuPy stream, or CUDA's handle")


def with_room(allocate: Callable[[], _Result]) -> _Result:
    """Returns `allocate()`, for which PyTorch gives up its unused GPU memory if need be."""
    try:
        return allocate()
    except MemoryError:
        torch = sys.modules.get("torch")
        if torch is None or not torch.cuda.is_initialized():
            raise
    torch.cuda.empty_cache()
    return allocate()


def info(device: Any = "cuda") -> dict[str, str]:
    """The policy that serves the device, its mode, and why."""
    return _core.info(ordinal_of(device))
