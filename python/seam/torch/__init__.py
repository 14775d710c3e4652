"""Loads PyTorch models, runs those that are larger than the GPU, and frees the GPU of them."""

from ._load import load_model
from ._offload import Offload, offload
from ._sleep import sleep, wake

__all__ = ["Offload", "load_model", "offload", "sleep", "wake"]
