"""Moves arrays and model weights to and from a GPU at the speed of the link.

The helpers for PyTorch models are in `seam.torch`, which has to be imported by name.
"""

from ._checkpoint import Checkpoint, load_safetensors, open
from ._copy import PendingCopy, copy, copy_async, to_device, to_host
from ._core import Error, Tensor, Unsupported
from ._devices import info
from ._save import save_safetensors
from ._stored import StoredTensor

__all__ = [
    "Checkpoint",
    "Error",
    "PendingCopy",
    "StoredTensor",
    "Tensor",
    "Unsupported",
    "copy",
    "copy_async",
    "info",
    "load_safetensors",
    "open",
    "save_safetensors",
    "to_device",
    "to_host",
]
