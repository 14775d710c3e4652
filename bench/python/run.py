#!/usr/bin/env python3
"""Times the Python package beside its peers, on the first GPU.

It makes a model of 4 GB with random weights, and needs 16 GB in TMPDIR. Each row runs in a process
of its own, so a peer that fails or is missing is reported and spoils no other row. A time ends when
PyTorch has the result and the GPU is idle, and every result is compared. "x" is how many times
faster seam is than the row's fastest baseline.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from multiprocessing.synchronize import Event
from pathlib import Path

import records

ROWS = ["load", "load:4", "load:1", "into", "small", "eighth", "save", "offload", "sleep", "pages"]
ROWS += ["array", "disk"]  # The last empties the page cache.


def cpus_of(name: str) -> list[int]:
    cores = name.partition(":")[2]
    return sorted(os.sched_getaffinity(0))[: int(cores) if cores else None]


def run_row(name: str, options: argparse.Namespace, folder: Path, ready: Event, go: Event) -> None:
    """The processes all start at once, because importing PyTorch takes seconds."""
    import rows
    import torch
    from workload import Workload

    records.path = options.json
    row = name.partition(":")[0]
    work = Workload(folder, torch.device(options.device), options.width, options.layers)
    if row in ("into", "offload", "sleep"):
        work.empty_model()
    torch.zeros(1, device=work.device)
    ready.set()
    go.wait()
    cpus = cpus_of(name)
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), cpus)
    torch.set_num_threads(len(cpus))
    getattr(rows, row)(work)
    sys.stdout.flush()
    os._exit(rows.failures_of_seam())  # Some peers' threads never end.


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=ROWS, help=f"ROW[:CORES]; default: {ROWS}")
    parser.add_argument("--seconds", type=float, default=600, help="for all the rows together")
    parser.add_argument("--row-seconds", type=float, default=120, help="for each row")
    parser.add_argument("--json", type=Path, help="a file that gets a line for each method")
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--width", type=int, default=2048, help="of the model")
    parser.add_argument("--layers", type=int, default=36)
    options = parser.parse_args()
    known = {name.partition(":")[0] for name in ROWS}
    if unknown := [name for name in options.rows if name.partition(":")[0] not in known]:
        parser.error(f"there is no row {unknown[0]}; choose from {sorted(known)}")

    records.path = options.json
    start = time.monotonic()
    context = multiprocessing.get_context("spawn")
    status = 0

    def left() -> float:
        return float(start + options.seconds - time.monotonic())

    with tempfile.TemporaryDirectory() as folder:
        jobs = []
        for name in ["prepare", *options.rows]:
            ready, go = context.Event(), context.Event()
            process = context.Process(target=run_row, args=(name, options, Path(folder), ready, go))
            process.start()
            jobs.append((name, process, ready, go))
        for _, process, ready, _ in jobs:
            while process.is_alive() and left() > 0 and not ready.wait(0.1):
                pass
        for name, process, _, go in jobs:
            print(f"[{time.monotonic() - start:.0f} s] {name}", flush=True)
            if process.is_alive() and left() > 0:
                go.set()
                process.join(min(left(), options.row_seconds))
            if process.exitcode != 0:
                cause = f"exit status {process.exitcode}" if process.exitcode else "out of time"
                print(f"  FAILED: {cause}", flush=True)
                records.add(f"the row {name}", "seam", len(cpus_of(name)), error=cause)
                status = 1
                process.kill()
                process.join()
    return status


if __name__ == "__main__":
    sys.exit(main())
