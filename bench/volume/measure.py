"""Measures volume_filter's pipeline against decoding alone, against Dask, and in cubic tiles.

    cmake --preset release && cmake --build --preset release --target volume_filter volume_rates
    python3 bench/volume/measure.py build/release/bin

It needs numpy, zarr 3, zarrs, dask, CuPy, GNU time and 20 GiB in TMPDIR. With --host it needs no
GPU: it runs volume_rates_host, and gives Dask scipy. Each time is the median of --runs. Dask runs
once with each pair of --dask-blocks and --dask-threads, and its fastest pair is the baseline.
"""

import argparse
import filecmp
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import zarr

CORES = len(os.sched_getaffinity(0))
zarr.config.set({"codec_pipeline.path": "zarrs.ZarrsCodecPipeline"})

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("programs", type=lambda text: Path(text).resolve())
parser.add_argument("--host", action="store_true")
parser.add_argument("--planes", type=int, default=2048, help="a multiple of 512")
parser.add_argument("--side", type=int, default=1024, help="of a plane; a multiple of 64")
parser.add_argument("--runs", type=int, default=3)
parser.add_argument("--rows", default="decode,npy,memory,dask")
parser.add_argument("--dask-blocks", default="128x256x256,64x512x512")
parser.add_argument("--dask-threads", default=f"{max(CORES // 2, 1)},{CORES}")
parser.add_argument(
    "--json", type=lambda text: Path(text).resolve(), help="gets a line for each row, for the page"
)
OPTIONS = parser.parse_args()
PLANES: int = OPTIONS.planes
SIDE: int = OPTIONS.side
RATES = OPTIONS.programs / ("volume_rates_host" if OPTIONS.host else "volume_rates")
DASK = Path(__file__).resolve().with_name("with_dask.py")
TILE = (64, 128, SIDE)


@dataclass
class Runs:
    times: list[float]
    peak_mib: int
    words: list[str]

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)


class WrongResult(Exception):
    pass


def require(condition: object, message: str) -> None:
    if not condition:
        raise WrongResult(message)


def write_line(work: str, method: str, **fields: object) -> None:
    if OPTIONS.json:
        with OPTIONS.json.open("a") as file:
            print(json.dumps({"work": work, "method": method, "cores": CORES} | fields), file=file)


def record(work: str, method: str, runs: Runs, **counters: int) -> None:
    counters["peak_MiB"] = runs.peak_mib
    print(f"{work}, {method}: {runs.seconds:.2f} s, {counters}", flush=True)
    write_line(work, method, seconds=runs.times, counters=counters)


def run(*command: object, output: str = "", count: int = OPTIONS.runs) -> Runs:
    """GNU time tells the peak, which would otherwise include our own."""
    runs = Runs([], 0, [])
    for _ in range(count):
        if output:
            shutil.rmtree(output, ignore_errors=True)
            Path(output).unlink(missing_ok=True)
        start = time.perf_counter()
        timed = ["/usr/bin/time", "-f", "%M", "-o", "peak", *map(str, command)]
        said = subprocess.run(timed, stdout=subprocess.PIPE, text=True, check=True).stdout.split()
        runs.times.append(float(said[0]) if command[0] == RATES else time.perf_counter() - start)
        runs.peak_mib = max(runs.peak_mib, int(Path("peak").read_text()) >> 10)
        runs.words = said
    return runs


def make_zarr(name: str, planes: int) -> str:
    """Waves and noise, which zstd shrinks about as much as a microscope's image."""
    made = zarr.create_array(name, shape=(planes, SIDE, SIDE), chunks=(64, 64, 64), dtype="u2")
    wave = (400 * np.sin(np.arange(SIDE) / 50) + 500).astype("u2")
    noise = np.random.default_rng(1).integers(0, 32, (64, SIDE, SIDE), dtype="u2")
    for first in range(0, planes, 64):
        made[first : first + 64] = noise + wave + wave[:, None] + first % 1000
    return name


def against_decoding() -> None:
    alone, piped = run(RATES, "decode", "in.zarr"), run(RATES, "filter", "in.zarr", *TILE)
    require(abs(int(piped.words[1]) / int(alone.words[1]) - 1) < 1e-5, "the filter changed the sum")
    record("filter", "baseline", alone, chunks_decoded=int(alone.words[2]))
    record("filter", "seam", piped, chunks_decoded=int(piped.words[2]))


def against_dask() -> None:
    backend, device = ("host", "cpu") if OPTIONS.host else ("cuda_device", "gpu")
    program = OPTIONS.programs / "volume_filter"
    ours = run(program, "in.zarr", "ours.zarr", "--backend", backend, output="ours.zarr")

    def dask(block: str, threads: str, count: int) -> Runs:
        command = [sys.executable, DASK, "in.zarr", "dask.zarr", block, threads, device]
        return run(*command, output="dask.zarr", count=count)

    tried = {}
    for block in OPTIONS.dask_blocks.split(","):
        for threads in dict.fromkeys(OPTIONS.dask_threads.split(",")):
            tried[block, threads] = dask(block, threads, 1)
            record("filter_to_zarr", f"dask_{block}_{threads}_threads", tried[block, threads])
    block, threads = min(tried, key=lambda pair: tried[pair].seconds)
    best = tried[block, threads]
    best.times += dask(block, threads, OPTIONS.runs - 1).times
    a, b = (zarr.open_array(name, mode="r") for name in ["ours.zarr", "dask.zarr"])

    def compare(first: int) -> None:
        apart = np.abs(a[first : first + 64].astype("i4") - b[first : first + 64]).max()
        require(apart <= 1, f"the results differ after plane {first}")

    with ThreadPoolExecutor(CORES) as threads_of_check:
        list(threads_of_check.map(compare, range(0, PLANES, 64)))
    record("filter_to_zarr", "baseline_dask", best)
    record("filter_to_zarr", "seam", ours)


def cubes_against_planes() -> None:
    made = np.lib.format.open_memmap("in.npy", "w+", "f4", (PLANES // 2, SIDE, SIDE))
    plane = np.random.default_rng(1).random((SIDE, SIDE), "f4")
    for index in range(len(made)):
        made[index] = plane + index
    made.flush()
    planes = (max(256**3 // SIDE**2, 1), SIDE, SIDE)
    for method, tile in {"seam": (256, 256, 256), "baseline_planes": planes}.items():
        runs = run(RATES, "copy", "in.npy", "out.npy", *tile, output="out.npy")
        filecmp.clear_cache()
        require(filecmp.cmp("in.npy", "out.npy", shallow=False), "the copy differs")
        record("npy", method, runs)


def memory_by_depth() -> None:
    """All chunks but the first layer's are links to those, which spares the disk."""
    layer = Path(make_zarr("deep.zarr", 64), "c/0").resolve()
    for index in range(1, 80):
        layer.with_name(str(index)).symlink_to(layer)
    for planes in [512, 5120]:
        zarr.open_array("deep.zarr").resize((planes, SIDE, SIDE))
        runs = run(RATES, "filter", "deep.zarr", *TILE, count=1)
        record(f"filter_{planes}_planes", "seam", runs)


def main() -> int:
    rows = {
        "decode": against_decoding,
        "npy": cubes_against_planes,
        "memory": memory_by_depth,
        "dask": against_dask,
    }
    chosen, status = OPTIONS.rows.split(","), 0
    if unknown := set(chosen) - set(rows):
        parser.error(f"there is no row {unknown.pop()}; choose from {', '.join(rows)}")
    print(f"{PLANES * SIDE * SIDE * 2 >> 20} MiB, in planes of {SIDE} x {SIDE}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if "decode" in chosen or "dask" in chosen:
            make_zarr("in.zarr", PLANES)
        for name in chosen:
            try:
                rows[name]()
            except (WrongResult, subprocess.CalledProcessError) as failure:
                print(f"FAILED: {name}: {failure}", file=sys.stderr)
                write_line(name, "seam", error=str(failure))
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
