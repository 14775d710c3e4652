"""Moves arrays and model weights to and from a GPU at the speed of the link.

The helpers for PyTorch models are in `seam.torch`, which has to be imported by name.
"""

from ._copy import PendingCopy, copy, copy_async, to_device, to_host
from ._core import Error, Tensor, Unsupported
from ._devices import info

__all__ = [
    "Error",
    "PendingCopy",
    "Tensor",
    "Unsupported",
    "copy",
    "copy_async",
    "info",
    "to_device",
    "to_host",
]
