"""Describes any library's array to the compiled module, without a copy.

DLPack cannot carry all that NumPy, PyTorch and CuPy have: parameters, bfloat16 in NumPy, or the
caller's stream. So their arrays are read directly. None of them is ever imported here.
"""

import sys
import threading
from typing import Any

from . import _core
from ._devices import CPU
from ._stored import StoredTensor

_DLPACK_GPUS = (2, 13)  # kDLCUDA and kDLCUDAManaged
_LEGACY_STREAM = 1
_streams_of_threads: dict[tuple[int, int], int] = {}


def borrow(array: Any, stream: int | None = None, *, writable: bool = False) -> _core.Array:
    """The array, behind the work on `stream`, or else on its library's current stream."""
    if isinstance(array, _core.Tensor):
        return _core.Array.of_tensor(array, stream)
    if is_instance(array, "torch", "Tensor"):
        return _of_torch(array, stream, writable)
    if is_instance(array, "cupy", "ndarray"):
        return _of_cupy(array, stream)
    if isinstance(array, StoredTensor):
        borrowed = _core.Array.of_stored(array._stored)
    elif is_instance(array, "numpy", "ndarray"):
        borrowed = _of_numpy(array)
    elif is_instance(array, "numpy", "generic") and not writable:
        borrowed = _of_numpy(array.__array__())
    else:
        borrowed = _of_dlpack(array, stream)
    if writable and is_instance(array, "jax", "Array"):
        raise ValueError("a JAX array is read-only; use jax.dlpack.from_dlpack(seam.to_device(x))")
    if writable and not borrowed.writable:
        raise ValueError(f"this {type(array).__name__} is read-only; give one that can be written")
    return borrowed


def is_instance(value: object, library: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(library), name, ()))


def is_lazy_view(array: Any) -> bool:
    """Whether it is a PyTorch tensor whose memory holds the negatives or conjugates."""
    return is_instance(array, "torch", "Tensor") and (array.is_neg() or array.is_conj())


def resolved(view: Any, stream: int | None) -> Any:
    """A copy of a lazy view, which PyTorch makes on its current stream and not on `stream`."""
    other_stream = view.is_cuda and stream is not None
    if other_stream and stream is not None:
        _core.wait_for_stream(stream)
    plain = view.detach().resolve_conj().resolve_neg()
    if other_stream:
        sys.modules["torch"].cuda.current_stream(view.device).synchronize()
    return plain


def _of_torch(tensor: Any, stream: int | None, writable: bool) -> _core.Array:
    torch = sys.modules["torch"]
    if not (tensor.is_cpu or (tensor.is_cuda and torch.version.hip is None)):
        raise ValueError(f"the tensor is on {tensor.device}; give one on the CPU or an NVIDIA GPU")
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
        raise TypeError("the tensor is sparse, nested or quantized; give a plain one")
    if tensor.is_neg() or tensor.is_conj():
        if writable:
            raise ValueError("the tensor is a negated or conjugated view; write to its base")
        tensor = resolved(tensor, stream)
    storage = tensor.untyped_storage()
    address = tensor.data_ptr()
    if tensor.numel() != 0 and (address == 0 or storage.nbytes() == 0):
        raise TypeError(f"this {type(tensor).__name__} has no memory of its own; give a plain one")
    if writable:
        if tensor.grad_fn is not None and torch.is_grad_enabled():
            raise ValueError("autograd cannot follow a copy into this tensor; detach() it first")
        torch.autograd.graph.increment_version(tensor)  # So autograd sees the change.
    device = tensor.get_device()
    if device == CPU:
        stream = None
    elif stream is None:
        stream = torch._C._cuda_getCurrentRawStream(device)
    dtype = str(tensor.dtype).removeprefix("torch.")
    shape, strides, unit = tuple(tensor.shape), tensor.stride(), tensor.element_size()
    return _core.Array.of_memory(
        storage, address, device, dtype, shape, strides, unit, True, stream
    )


def _of_cupy(array: Any, stream: int | None) -> _core.Array:
    device = array.device.id
    current = sys.modules["cupy"].cuda.get_current_stream(device)
    handle = current.ptr if stream is None else stream
    owner, dtype = (array, current), array.dtype.name
    return _core.Array.of_memory(
        owner, array.data.ptr, device, dtype, array.shape, array.strides, 1, True, handle
    )


def _of_numpy(array: Any) -> _core.Array:
    if not array.dtype.isnative:
        raise BufferError("the array has another byte order; convert it with astype() first")
    address, read_only = array.__array_interface__["data"]
    return _core.Array.of_memory(
        array, address, CPU, array.dtype.name, array.shape, array.strides, 1, not read_only, None
    )


def _of_dlpack(array: Any, stream: int | None) -> _core.Array:
    if not hasattr(array, "__dlpack__") or not hasattr(array, "__dlpack_device__"):
        raise TypeError(
            f"a {type(array).__name__} does not support DLPack; give an array or a tensor"
        )
    kind, ordinal = array.__dlpack_device__()
    if kind not in _DLPACK_GPUS:
        stream = None
    elif stream is None:
        stream = _stream_of_thread(ordinal or 0)
    else:
        stream = stream or _LEGACY_STREAM  # DLPack does not allow 0.
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 1))
    except TypeError:  # The library is older than DLPack 1.
        capsule = array.__dlpack__(stream=stream)
    return _core.Array.of_capsule(capsule, stream)


def _stream_of_thread(ordinal: int) -> int:
    """A stream for a producer to put behind its work, which then holds up no other thread."""
    key = (threading.get_ident(), ordinal)
    if key not in _streams_of_threads:
        _streams_of_threads[key] = _core.create_stream(ordinal)
    return _streams_of_threads[key]
