#!/usr/bin/env python3
"""with_numpy.py PROGRAM: has NumPy write the files that npy_numpy.cpp reads, and the reverse."""

import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

try:
    import numpy as np
except ImportError:
    # Debian's NumPy belongs to the system's Python, which need not be the first on the path.
    if sys.executable != "/usr/bin/python3" and os.path.exists("/usr/bin/python3"):
        os.execv("/usr/bin/python3", ["/usr/bin/python3", *sys.argv])
    print("SKIPPED: NumPy is missing; install python3-numpy")
    sys.exit(4)

TYPES = ["b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8", "c16"]
SHAPE = (3, 5, 7)


def sample(dtype: str) -> np.ndarray:
    """The values that `expected` in npy_numpy.cpp gives."""
    index = np.arange(105).reshape(SHAPE)
    quarters = (index - 50) / 4
    values = {"b": index % 3 == 0, "u": 2 * index, "i": index - 50, "f": quarters}
    return values.get(dtype[0], quarters + 1j * index).astype(dtype)


def write(folder: Path) -> None:
    for dtype, (ends, mark), order, version in itertools.product(
        TYPES, [("little", "<"), ("big", ">")], "CF", [1, 2, 3]
    ):
        with open(folder / f"{dtype}-{ends}-{order}-{version}.npy", "wb") as file:
            array = sample(dtype).astype(mark + dtype, order=order)
            np.lib.format.write_array(file, array, version=(version, 0))
    halves = np.arange(65536, dtype="u2").view("f2")
    np.save(folder / "halves.npy", halves)
    np.save(folder / "halves-as-floats.npy", halves.astype("f4"))
    np.save(folder / "record.npy", np.zeros(2, [("a]", "<f4"), ("b", "<i2", (3,))]))
    np.save(folder / "text.npy", np.array(["ab", "c"]))
    np.save(folder / "object.npy", np.array([None, 1], dtype=object))
    np.save(folder / "date.npy", np.zeros(2, "M8[s]"))
    np.save(folder / "scalar.npy", np.float32(1))
    np.save(folder / "empty.npy", np.zeros((4, 0, 2), "f4", order="F"))
    np.savez(folder / "archive.npz", a=np.zeros(2))


with tempfile.TemporaryDirectory() as name:
    write(Path(name))
    subprocess.run([sys.argv[1], "[numpy]"], env={**os.environ, "SEAM_NPY": name}, check=True)
    for each in ["b1", "u2", "i8", "f4", "c16"]:
        made = np.load(Path(name) / f"made-{each}.npy")
        assert made.dtype == np.dtype(each) and made.shape == SHAPE, each
        assert np.array_equal(made, sample(each)), each
    assert np.load(Path(name) / "made-empty.npy").shape == (0,)
