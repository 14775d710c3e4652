"""Copies between arrays of any library."""

import array as arrays
import sys
from typing import Any

from . import _core
from ._borrow import borrow, is_lazy_view, resolved
from ._devices import CPU, handle_of, ordinal_of, with_room
from ._stored import StoredTensor


class PendingCopy:
    """A copy that is on its way. It keeps both arrays alive, and dropping it waits."""

    __module__ = "seam"

    def __init__(self, transfer: _core.Transfer, stream: object) -> None:
        # A tuple drops its last item first, so the stream outlives the copy.
        self._held = (stream, transfer)

    def ready(self) -> bool:
        """Whether `wait` would return, or raise, at once."""
        return self._held[1].ready()

    def wait(self) -> None:
        """Waits until the copy is over, and raises its failure.

        In a forked child it raises Unsupported, unless the parent had waited before the fork.
        """
        self._held[1].wait()


def copy(
    source: Any, out: Any, source_index: Any = None, out_index: Any = None, stream: Any = None
) -> None:
    """Does `out[out_index] = source[source_index]`, between any two devices.

    The indices are along the first axis. The shapes must be equal, but strides and dtypes may
    differ. The copy follows the work on `stream`, by default the current one of each array's
    library, and is over on return.
    """
    handle = handle_of(stream)
    target = resolved(out, handle) if is_lazy_view(out) else out
    _plan(source, target, source_index, out_index, handle).run()
    if target is not out:
        out.detach().copy_(target)
        if out.is_cuda:
            sys.modules["torch"].cuda.current_stream(out.device).synchronize()


def copy_async(
    source: Any, out: Any, source_index: Any = None, out_index: Any = None, stream: Any = None
) -> PendingCopy:
    """Starts what `copy` does. Later work on the stream follows it.

    Call `wait()` on the result before the host, or another stream, touches either array.
    """
    if is_lazy_view(out):
        copy(source, out, source_index, out_index, stream)
        return PendingCopy(_core.Transfer(), None)
    transfer = _plan(source, out, source_index, out_index, handle_of(stream))
    transfer.start()
    return PendingCopy(transfer, stream)


def to_device(array: Any, device: Any = "cuda") -> _core.Tensor:
    """A dense copy, on the device, of any array."""
    ordinal = ordinal_of(device)
    source = borrow(array)
    made = with_room(lambda: _core.empty(source.shape, source.dtype, ordinal))
    transfer = _core.Transfer()
    transfer.add(source, borrow(made))
    transfer.run()
    return made


def to_host(tensor: Any) -> _core.Tensor:
    """A dense copy, on the CPU, of any array."""
    return to_device(tensor, "cpu")


def _plan(
    source: Any, out: Any, source_index: Any, out_index: Any, stream: int | None
) -> _core.Transfer:
    read, written = borrow(source, stream), borrow(out, stream, writable=True)
    if stream is not None and not read.on_gpu and not written.on_gpu:
        _core.wait_for_stream(stream)  # Its work may use pinned memory.
    transfer = _core.Transfer()
    transfer.add(
        read,
        written,
        _borrow_index(source_index, "source_index", stream),
        _borrow_index(out_index, "out_index", stream),
    )
    return transfer


def _borrow_index(index: Any, argument: str, stream: int | None) -> _core.Array | None:
    if index is None:
        return None
    refusal = f"{argument} must be a sequence or a one-dimensional array of integers"
    if isinstance(index, StoredTensor):
        raise TypeError(f"{argument} is still in its file; call .to(device) on it first")
    if hasattr(index, "__dlpack__"):
        borrowed = borrow(index, stream)
        if len(borrowed.shape) != 1 or "int" not in borrowed.dtype:
            raise TypeError(f"{refusal}, not {borrowed.dtype} of the shape {borrowed.shape}")
        return borrowed
    try:
        values = list(index)
        rows = arrays.array("q", values)
    except TypeError:
        raise TypeError(f"{refusal}, which this {type(index).__name__} is not") from None
    except OverflowError:
        raise IndexError(f"{argument} has a number beyond the rows of any array") from None
    if bool in map(type, values):
        raise TypeError(f"{refusal}, not a mask")
    address, count = rows.buffer_info()
    return _core.Array.of_memory(rows, address, CPU, "int64", (count,), (1,), 8, False, None)
