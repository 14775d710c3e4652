#!/usr/bin/env python3
"""check.py PROGRAM [BACKEND]: compares volume_filter with scipy, on files from h5py and zarr.

It needs numpy, scipy, h5py and zarr 3. `scripts/full-check volumes` installs those and runs it.
"""

import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import h5py
import numcodecs
import numpy as np
import scipy.ndimage
import zarr

COMMAND = [os.path.abspath(sys.argv[1]), "--backend", sys.argv[2] if sys.argv[2:] else "host"]
SHAPE = (21, 30, 37)
CHUNKS = (8, 16, 10)
VOLUME = np.random.default_rng(1).integers(0, 65536, SHAPE, dtype="u2")


def require(condition: object, message: object) -> None:
    if not condition:
        sys.exit(f"FAILED: {message}")


def as_hdf5(name: str, data: Any = VOLUME, **settings: Any) -> str:
    with h5py.File(name, "a") as file:
        file.create_dataset(f"scan/{len(file.get('scan', []))}", data=data, **settings)
    return name


def as_zarr(name: str, data: Any = VOLUME, **settings: Any) -> str:
    settings.setdefault("chunks", CHUNKS)
    zarr.create_array(name, shape=data.shape, dtype=data.dtype, **settings)[...] = data
    return name


def as_npy(name: str, data: Any = VOLUME) -> str:
    np.save(name, data)
    return name


def load(name: str) -> Any:
    if name.endswith(".h5"):
        with h5py.File(name) as file:
            return file["scan/0" if "scan" in file else "data"][...]
    return np.load(name) if name.endswith(".npy") else zarr.open_array(name, mode="r")[...]


def run(*words: str, **settings: Any) -> subprocess.CompletedProcess[str]:
    command = [*COMMAND, *words]
    return subprocess.run(command, capture_output=True, text=True, check=False, **settings)


def compare(source: str, *options: str, to: str = "out.npy", mode: str = "reflect") -> str:
    """Returns what the program printed."""
    options = ("--sigma", "1,0.6,2", "--edge", mode, "--tile", "9x12x25", "--replace", *options)
    done = run(source, to, *options)
    require(done.returncode == 0, f"{source} to {to}: {done.stderr}")
    data, result = load(source), load(to)
    expected = scipy.ndimage.gaussian_filter(data.astype("f8"), (1, 0.6, 2), mode=mode)
    rounded = data.dtype.str[1:] == "u2" and "--float" not in options
    require(result.dtype == ("u2" if rounded else "f4"), f"{source} gave {result.dtype}")
    allowed = 1e-6 * np.nanmax(np.abs(expected)) + (0.5 if rounded else 0)
    same = np.allclose(result, expected, rtol=0, atol=allowed, equal_nan=True)
    require(result.shape == data.shape and same, f"{source} to {to} differs from scipy")
    print(f"ok: {source} to {to}, {mode}")
    return done.stdout


def refused(words: str, source: str, *options: str, to: str = "no.zarr", **settings: Any) -> None:
    before = sorted(os.listdir())
    done = run(source, to, *options, **settings)
    require(done.returncode == 1 and words in done.stderr, f"{source}: {done}")
    require(sorted(os.listdir()) == before, f"{source} left something behind")
    print(f"ok: {done.stderr.splitlines()[-1]}")


def check_formats() -> None:
    sources = [
        as_npy("plain.npy"),
        as_hdf5("usual.h5", chunks=CHUNKS, compression="gzip", shuffle=True),
        as_zarr("v3.zarr"),
        as_zarr("v2.zarr", zarr_format=2),
    ]
    for source in sources:
        for to in ["out.npy", "out.h5", "out.zarr"]:
            said = compare(source, to=to)
            once = re.search(r"chunks +24 decoded, 0 of them again", said)
            require(once or source.endswith(".npy"), said)
            compare(source, "--float", to=to)
    for mode in ["nearest", "mirror", "wrap", "constant"]:
        compare("v3.zarr", mode=mode)
    compare(as_hdf5("contiguous.h5"), to="out.h5")
    compare(as_hdf5("chunked.h5", chunks=CHUNKS))
    compare(as_hdf5("gzip.h5", compression="gzip"))
    compare(as_hdf5("shuffled.h5", shuffle=True))
    compare(as_hdf5("growing.h5", chunks=(32, 32, 64), maxshape=[None] * 3), to="out.h5")
    compare(as_zarr("auto.zarr", chunks="auto"))
    compare(as_zarr("raw.zarr", compressors=None))
    compare(as_zarr("old-keys.zarr", chunk_key_encoding={"name": "v2"}))
    compare(as_zarr("big.zarr", serializer=zarr.codecs.BytesCodec(endian="big")))
    for number, codec in enumerate([zarr.codecs.BloscCodec(), zarr.codecs.GzipCodec()]):
        compare(as_zarr(f"v3-{number}.zarr", compressors=codec))
    for name in ["blosc", "zstd", "zlib", "gzip"]:
        codec = numcodecs.get_codec({"id": name})
        keys = {"name": "v2", "separator": "/"}
        compare(as_zarr(f"{name}.zarr", zarr_format=2, compressors=codec, chunk_key_encoding=keys))
    for dtype in ["u1", "i1", ">u2", "i2", ">i4", "u4", "i8", "u8", "f4", ">f4", "f8"]:
        data = (VOLUME // 300 - (0 if "u" in dtype else 100.25)).astype(dtype)
        name = dtype.replace(">", "big-")
        compare(as_npy(f"{name}.npy", np.asfortranarray(data)))
        compare(as_hdf5(f"{name}.h5", data, compression="gzip", shuffle=True))
        compare(as_zarr(f"{name}.zarr", data, zarr_format=2))


def check_unwritten_chunks() -> None:
    for dtype, fill in [("u2", 700), (">i2", -3), ("f4", 2.5), ("f8", np.nan)]:
        settings = {"shape": SHAPE, "chunks": CHUNKS, "dtype": dtype}
        with h5py.File("sparse.h5", "w") as file:
            made = file.create_dataset("data", fillvalue=fill, compression="gzip", **settings)
            made[:16, :, :30] = VOLUME[:16, :, :30] // 2
        compare("sparse.h5")
        for version in [2, 3]:
            made = zarr.create_array(
                "sparse.zarr", fill_value=fill, zarr_format=version, overwrite=True, **settings
            )
            made[:16, :, :30] = VOLUME[:16, :, :30] // 2
            compare("sparse.zarr")


def check_refusals() -> None:
    refused("lzf", as_hdf5("lzf.h5", compression="lzf"))
    refused("fletcher32", as_hdf5("summed.h5", fletcher32=True))
    refused("--dataset", as_hdf5(as_hdf5("two.h5")))
    compare("two.h5", "--dataset", "scan/0")
    refused("no dataset of rank 3", as_hdf5("flat.h5", VOLUME[0]))
    refused("float of 2 bytes", as_hdf5("half.h5", np.zeros(SHAPE, "f2")))
    refused("sharding_indexed", as_zarr("shards.zarr", shards=(16, 16, 20)))
    refused("lzma", as_zarr("lzma.zarr", zarr_format=2, compressors=numcodecs.LZMA()))
    refused("delta", as_zarr("delta.zarr", zarr_format=2, filters=[numcodecs.Delta("u2")]))
    refused("Fortran", as_zarr("fortran.zarr", zarr_format=2, order="F"))
    refused("complex64", as_zarr("complex.zarr", VOLUME.astype("c8")))
    refused("shape (30, 37)", as_npy("flat.npy", VOLUME[0]))
    refused("no voxels", as_npy("empty.npy", VOLUME[:0]))
    zarr.create_group("group.zarr")
    refused("no Zarr array", "group.zarr")
    refused("not of the output's kind", "plain.npy", "--replace", to="group.zarr")
    refused("replace the input", "usual.h5", "--replace", to="usual.h5")


def check_failures() -> None:
    """An old output stays whole, and no new one appears."""

    def limit_files() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))

    Path(as_zarr("damaged.zarr"), "c/2/1/0").write_bytes(b"damaged")
    for to in ["out.npy", "out.h5", "out.zarr"]:
        old = load(to)
        refused("--replace", "plain.npy", to=to)
        refused("chunk {2, 1, 0}", "damaged.zarr", "--replace", "--tile", "8", to=to)
        if COMMAND[-1] == "host":  # A driver may write files of its own.
            refused("too large", "v3.zarr", "--replace", to=to, preexec_fn=limit_files)
        require(np.array_equal(load(to), old, equal_nan=True), f"{to} was changed")

    zarr.create_array("long.zarr", shape=(100000, 64, 64), chunks=(8, 64, 64), dtype="u2")
    before = sorted(os.listdir())
    with subprocess.Popen([*COMMAND, "long.zarr", "no.h5"], stderr=subprocess.PIPE) as running:
        assert running.stderr is not None
        running.stderr.readline()  # The backend's name, so it has begun.
        running.send_signal(signal.SIGINT)
        require(b"interrupted" in running.stderr.read(), "the run was not interrupted")
    require(sorted(os.listdir()) == before, "an interrupted run left something behind")


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    check_formats()
    check_unwritten_chunks()
    check_refusals()
    check_failures()
print("volume_filter agrees with scipy")
