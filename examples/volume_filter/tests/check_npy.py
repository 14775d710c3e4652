#!/usr/bin/env python3
"""check_npy.py PROGRAM BACKEND: filters one small .npy, and compares with NumPy's convolution."""

import os
import subprocess
import sys
import tempfile

try:
    import numpy as np
except ImportError:
    # Debian's NumPy belongs to the system's Python, which need not be the first on the path.
    if sys.executable != "/usr/bin/python3" and os.path.exists("/usr/bin/python3"):
        os.execv("/usr/bin/python3", ["/usr/bin/python3", *sys.argv])
    print("SKIPPED: NumPy is missing; install python3-numpy")
    sys.exit(4)

program, backend = sys.argv[1:]
volume = np.random.default_rng(1).integers(0, 65536, (9, 14, 21), dtype="u2")
with tempfile.TemporaryDirectory() as folder:
    np.save(f"{folder}/in.npy", volume)
    options = ["--sigma", "0.5,1,1.5", "--tile", "4x9x16", "--backend", backend]
    done = subprocess.run([program, f"{folder}/in.npy", f"{folder}/out.npy", *options], check=False)
    if done.returncode != 0:
        sys.exit(done.returncode)
    result = np.load(f"{folder}/out.npy")

expected = np.pad(volume.astype(float), [(2, 2), (4, 4), (6, 6)], "symmetric")
for axis, sigma in enumerate([0.5, 1, 1.5]):
    weights = np.exp(-0.5 * (np.arange(-4 * sigma, 4 * sigma + 1) / sigma) ** 2)
    expected = np.apply_along_axis(np.convolve, axis, expected, weights / weights.sum(), "valid")
assert result.dtype == volume.dtype and result.shape == volume.shape
assert np.abs(result - expected).max() < 0.55
