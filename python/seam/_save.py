"""Writes safetensors checkpoints."""

import errno
import operator
import os
import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from . import _core
from ._borrow import borrow
from ._checkpoint import Path

_SIZE = re.compile(r"\s*([0-9]+(?:\.[0-9]+)?)\s*(?:([KMGT])(I?))?B\s*")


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
    """
    if not isinstance(tensors, Mapping):
        raise TypeError(f"give a dict of arrays by name first, not a {type(tensors).__name__}")
    shard_bytes = None if max_shard_size is None else _bytes_of(max_shard_size)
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
    _core.save(sources, os.fsencode(path), strings, shard_bytes, bool(sync))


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


def _bytes_of(size: int | str) -> int:
    refusal = f"max_shard_size is {size!r}; give bytes, or a size such as '5GB' or '500MiB'"
    if isinstance(size, str):
        found = _SIZE.fullmatch(size.upper())
        if found is None:
            raise ValueError(refusal)
        power = "KMGT".index(found[2]) + 1 if found[2] else 0
        count = int(Fraction(found[1]) * (1024 if found[3] else 1000) ** power)
    elif isinstance(size, float) and size % 1 == 0:
        count = int(size)
    elif hasattr(size, "__index__") and not isinstance(size, bool):
        count = operator.index(size)
    else:
        raise TypeError(refusal)
    if count < 1:
        raise ValueError(refusal)
    return min(count, 2**63 - 1)
