"""Writes safetensors checkpoints."""

import errno
import os
import signal
import threading
from collections.abc import Mapping
from typing import Any

from . import _core
from ._borrow import borrow
from ._checkpoint import Path
from ._sizes import bytes_of


def save_safetensors(
    tensors: Mapping[str, Any],
    path: Path,
    metadata: Mapping[str, str] | None = None,
    max_shard_size: int | str | None = None,
    *,
    sync: bool = False,
) -> None:
    """Saves arrays of any library, device and strides. If that fails, an old checkpoint is whole.

    With `max_shard_size`, in bytes or like "5GB", `path` is a folder, which gets the files that
    transformers reads. With `sync`, it waits for the disk, so that a power cut loses nothing.
    Ctrl-C takes effect once the data is written, and also leaves an old checkpoint whole.
    """
    if not isinstance(tensors, Mapping):
        raise TypeError(f"give a dict of arrays by name first, not a {type(tensors).__name__}")
    shard_bytes = None if max_shard_size is None else bytes_of(max_shard_size, "max_shard_size")
    if shard_bytes is None and os.path.isdir(path):
        advice = "this is a folder; name a file in it, or give max_shard_size"
        raise IsADirectoryError(errno.EISDIR, advice, os.fsdecode(path))
    if metadata is None:
        # transformers 4 refuses a model whose files do not say this.
        metadata = {} if shard_bytes is None else {"format": "pt"}
    if not isinstance(metadata, Mapping):
        raise TypeError(f"metadata is {metadata!r}; give a dict of strings")
    strings = {
        _text(key, "a key of metadata"): _text(value, f"metadata[{key!r}]")
        for key, value in metadata.items()
    }
    sources = [(_text(name, "a name"), _source(name, each)) for name, each in tensors.items()]
    _core.save(sources, os.fsencode(path), strings, shard_bytes, bool(sync), _is_interruptible())


def _is_interruptible() -> bool:
    """A program that has its own handler for Ctrl-C gets the new checkpoint, and then that call."""
    is_main = threading.current_thread() is threading.main_thread()
    return is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} is a {type(value).__name__}, but safetensors holds only strings")
    value.encode()  # It raises for a lone surrogate.
    return value


def _source(name: str, array: Any) -> _core.Array:
    try:
        return borrow(array)
    except (TypeError, ValueError, BufferError) as fault:
        kind = TypeError if isinstance(fault, TypeError) else ValueError
        raise kind(f"cannot save {name!r}: {fault}") from None
