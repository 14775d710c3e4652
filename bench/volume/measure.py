"""Measures volume_filter's pipeline against decoding alone, against Dask, and in cubic tiles.

    cmake --preset release && cmake --build --preset release --target volume_filter volume_rates
    python3 bench/volume/measure.py build/release/bin

It needs numpy, zarr 3, dask, CuPy, GNU time and 20 GiB in TMPDIR. With --host it needs no GPU: it
runs volume_rates_host, and gives Dask scipy. Each time is the best of --runs.
"""

import argparse
import filecmp
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import zarr

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("programs", type=lambda text: Path(text).resolve())
parser.add_argument("--host", action="store_true")
parser.add_argument("--planes", type=int, default=2048, help="a multiple of 512")
parser.add_argument("--side", type=int, default=1024, help="of a plane; a multiple of 64")
parser.add_argument("--runs", type=int, default=3)
parser.add_argument("--rows", default="decode,dask,npy,memory")
OPTIONS = parser.parse_args()
PLANES: int = OPTIONS.planes
SIDE: int = OPTIONS.side
RATES = OPTIONS.programs / ("volume_rates_host" if OPTIONS.host else "volume_rates")
DASK = Path(__file__).resolve().with_name("with_dask.py")
TILE = (64, 128, SIDE)


@dataclass(order=True)
class Run:
    seconds: float
    peak_mib: int
    words: list[str]


def require(condition: object, message: str) -> None:
    if not condition:
        sys.exit(f"measure.py: {message}")


def run(*command: object, output: str = "") -> Run:
    """The fastest of the runs. GNU time tells the peak, which would otherwise include our own."""
    runs = []
    for _ in range(OPTIONS.runs):
        if output:
            shutil.rmtree(output, ignore_errors=True)
            Path(output).unlink(missing_ok=True)
        start = time.perf_counter()
        timed = ["/usr/bin/time", "-f", "%M", "-o", "peak", *map(str, command)]
        said = subprocess.run(timed, stdout=subprocess.PIPE, text=True, check=True).stdout.split()
        seconds = float(said[0]) if command[0] == RATES else time.perf_counter() - start
        runs.append(Run(seconds, int(Path("peak").read_text()) >> 10, said))
    return min(runs)


def make_zarr(name: str, planes: int) -> str:
    """Waves and noise, which zstd shrinks about as much as a microscope's image."""
    made = zarr.create_array(name, shape=(planes, SIDE, SIDE), chunks=(64, 64, 64), dtype="u2")
    wave = (400 * np.sin(np.arange(SIDE) / 50) + 500).astype("u2")
    noise = np.random.default_rng(1).integers(0, 32, (64, SIDE, SIDE), dtype="u2")
    for first in range(0, planes, 64):
        made[first : first + 64] = noise + wave + wave[:, None] + first % 1000
    return name


def against_decoding(source: str) -> None:
    alone, piped = run(RATES, "decode", source), run(RATES, "filter", source, *TILE)
    require(abs(int(piped.words[1]) / int(alone.words[1]) - 1) < 1e-5, "the filter changed the sum")
    print(f"decoding alone {alone.seconds:.2f} s, the pipeline {piped.seconds:.2f} s:", end=" ")
    print(f"{alone.seconds / piped.seconds:.2f} of its rate")
    print(f"{piped.words[2]} chunks decoded, of {alone.words[2]}")


def against_dask(source: str) -> None:
    backend, device = ("host", "cpu") if OPTIONS.host else ("cuda_device", "gpu")
    program = OPTIONS.programs / "volume_filter"
    ours = run(program, source, "ours.zarr", "--backend", backend, output="ours.zarr")
    cores = len(os.sched_getaffinity(0))
    tried = []
    for block in ["128x256x256", "256x256x256", "256x512x512", f"128x{SIDE}x{SIDE}"]:
        for threads in sorted({max(cores // 2, 1), cores}):
            command = [sys.executable, DASK, source, "dask.zarr", block, threads, device]
            tried.append(each := run(*command, output="dask.zarr"))
            print(f"  Dask, {block}, {threads} threads: {each.seconds:.2f} s, {each.peak_mib} MiB")
    a, b = (zarr.open_array(name, mode="r") for name in ["ours.zarr", "dask.zarr"])
    for first in range(0, PLANES, 64):
        apart = np.abs(a[first : first + 64].astype("i4") - b[first : first + 64]).max()
        require(apart <= 1, f"the results differ after plane {first}")
    best = min(tried)
    print(f"volume_filter {ours.seconds:.2f} s, {ours.peak_mib} MiB:", end=" ")
    print(
        f"{best.seconds / ours.seconds:.2f}x in {ours.peak_mib / best.peak_mib:.2f} of the memory"
    )


def cubes_against_planes() -> None:
    made = np.lib.format.open_memmap("in.npy", "w+", "f4", (PLANES // 2, SIDE, SIDE))
    plane = np.random.default_rng(1).random((SIDE, SIDE), "f4")
    for index in range(len(made)):
        made[index] = plane + index
    made.flush()
    seconds = []
    for tile in [(256, 256, 256), (max(256**3 // SIDE**2, 1), SIDE, SIDE)]:
        seconds.append(run(RATES, "copy", "in.npy", "out.npy", *tile, output="out.npy").seconds)
        require(filecmp.cmp("in.npy", "out.npy", shallow=False), "the copy differs")
    print(f"cubes {seconds[0]:.2f} s, planes {seconds[1]:.2f} s: {seconds[1] / seconds[0]:.2f}")


def memory_by_depth() -> None:
    """All chunks but the first layer's are links to those, which spares the disk."""
    layer = Path(make_zarr("deep.zarr", 64), "c/0").resolve()
    for index in range(1, 80):
        layer.with_name(str(index)).symlink_to(layer)
    for planes in [512, 5120]:
        zarr.open_array("deep.zarr").resize((planes, SIDE, SIDE))
        print(f"{planes} planes: {run(RATES, 'filter', 'deep.zarr', *TILE).peak_mib} MiB")


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    rows = OPTIONS.rows.split(",")
    print(f"{PLANES * SIDE * SIDE * 2 >> 20} MiB, in planes of {SIDE} x {SIDE}")
    if "decode" in rows or "dask" in rows:
        make_zarr("in.zarr", PLANES)
    if "decode" in rows:
        against_decoding("in.zarr")
    if "dask" in rows:
        against_dask("in.zarr")
    if "npy" in rows:
        cubes_against_planes()
    if "memory" in rows:
        memory_by_depth()
