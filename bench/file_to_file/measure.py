"""Times tiled_filter and dd in turn on a file of 10 GiB, and prints their medians.

It needs 20 GiB on a disk in TMPDIR, and a control group that caps its memory at 512 MiB:

    systemd-run --scope -p MemoryMax=512M python3 bench/file_to_file/measure.py TILED_FILTER [RUNS]

Take TILED_FILTER from a plain Release build: the `gpu` preset optimises the examples only a little.
Both start with nothing in the page cache, and end when their output is on the disk.
"""

from __future__ import annotations

import os
import pathlib
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Iterable

CAP = 512 << 20
COLUMNS = 65536
BAND_ROWS = 128  # The image is one band of noise, over and over.
BAND_BYTES = BAND_ROWS * COLUMNS
BANDS = (10 << 30) // BAND_BYTES


def is_capped() -> bool:
    for line in pathlib.Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        for name in ("memory.max", "memory.limit_in_bytes"):
            limit = pathlib.Path(f"/sys/fs/cgroup/{controllers}{group}/{name}")
            if limit.exists() and limit.read_text().strip() == str(CAP):
                return True
    return False


def header(bands: int) -> bytes:
    return f"P5\n{COLUMNS} {bands * BAND_ROWS}\n255\n".encode()


def write_image(path: pathlib.Path, band: bytes, bands: int) -> None:
    with path.open("wb") as file:
        file.write(header(bands))
        for _ in range(bands):
            file.write(band)


def holds(path: pathlib.Path, bands: Iterable[bytes]) -> bool:
    with path.open("rb") as file:
        parts = (header(BANDS), *bands)
        return all(file.read(len(part)) == part for part in parts) and not file.read(1)


def timed(command: list[str], source: pathlib.Path) -> tuple[float, float]:
    """The seconds that pass, and those of CPU time."""
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    os.sync()
    with source.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    began, before = time.perf_counter(), used()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began, used() - before


def measure(program: str, runs: int, folder: pathlib.Path) -> None:
    source, target = folder / "in.pgm", folder / "out.pgm"
    blur = [program, str(source), str(target), "--backend", "host"]
    dd = ["dd", f"if={source}", f"of={target}", "bs=4M", "conv=fsync", "status=none"]
    band = random.Random(1).randbytes(BAND_BYTES)

    # A small image gives the results for the first band, any inner one, and the last.
    write_image(source, band, 3)
    timed(blur, source)
    small = target.read_bytes()[len(header(3)):]
    first, inner, last = (small[i * BAND_BYTES:(i + 1) * BAND_BYTES] for i in range(3))
    methods = {"dd": (dd, [band] * BANDS),
               "tiled_filter": (blur, [first, *[inner] * (BANDS - 2), last])}

    write_image(source, band, BANDS)
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in methods}
    for _ in range(runs):
        for name, (command, expected) in methods.items():
            target.unlink()
            results[name].append(timed(command, source))
            if not holds(target, expected):
                sys.exit(f"{name} gave a wrong result")

    medians = {}
    for name, pairs in results.items():
        times, cpu_times = zip(*pairs)
        medians[name] = statistics.median(times)
        spread = 50 * (max(times) - min(times)) / medians[name]
        print(f"{name}: {medians[name]:.1f} s ±{spread:.0f}%, CPU {statistics.median(cpu_times):.1f} s")
    print(f"tiled_filter runs at {medians['dd'] / medians['tiled_filter']:.2f} of dd's rate")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3) or not is_capped():
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        measure(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 5, pathlib.Path(temporary))
