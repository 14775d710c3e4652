"""Tensor.__array__. NumPy calls it, so NumPy is installed."""

import importlib
from typing import Any

from . import _core
from ._copy import to_host


def as_array(tensor: _core.Tensor, dtype: Any, copy: bool | None) -> Any:
    """The tensor's values. Those of a GPU's tensor are a read-only copy, unless `copy` is true."""
    numpy = importlib.import_module("numpy")
    on_gpu = tensor.device != "cpu"
    if on_gpu and copy is False:
        raise ValueError(f"a tensor on {tensor.device} reaches NumPy only as a copy")
    own = _dtype_named(numpy, tensor.dtype)
    shared = tensor if own.kind == "c" else tensor.view(f"uint{8 * own.itemsize}")
    values = numpy.from_dlpack(to_host(shared) if on_gpu else shared).view(own)
    if copy:
        return numpy.array(values, dtype)
    if on_gpu:
        values.flags.writeable = False  # A write would not reach the tensor.
    if copy is False and dtype is not None and own != dtype:
        raise ValueError(f"a tensor of {tensor.dtype} becomes {dtype} only as a copy")
    return numpy.asarray(values, dtype)


def _dtype_named(numpy: Any, name: str) -> Any:
    try:
        return numpy.dtype(getattr(numpy, name, None) or _extra_type(name))
    except (ImportError, AttributeError):
        raise TypeError(
            f"NumPy has no {name}; install ml_dtypes, or give numpy.from_dlpack a view() of the "
            "tensor as integers"
        ) from None


def _extra_type(name: str) -> Any:
    return getattr(importlib.import_module("ml_dtypes"), name)
