"""Times the methods of one row, and prints each as soon as it has it."""

import os
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import records
import torch
from workload import Tensors

MOST_CALLS = 6
SECONDS_FOR_A_METHOD = 1.0  # It is called again until this has passed.
SECONDS_OF_A_SLOW_CALL = 2.5  # Such a call is made only once.

failures_of_seam: list[str] = []


def wait_for_gpu() -> None:
    if torch.cuda.is_available():
        torch.cuda.synchronize()


def gpu_bytes_in_use() -> int:
    free, total = torch.cuda.mem_get_info() if torch.cuda.is_available() else (0, 0)
    return int(total - free)


@contextmanager
def report_gpu_peak() -> Iterator[None]:
    before, samples, stop = gpu_bytes_in_use(), [], threading.Event()

    def sample() -> None:
        while not stop.wait(0.002):
            samples.append(gpu_bytes_in_use())

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield
    finally:
        stop.set()
        sampler.join()
    most = max([gpu_bytes_in_use(), *samples])
    print(f"    at most {(most - before) / 2**20:.0f} MiB more on the GPU", flush=True)


def check_equal(result: Tensors, expected: Tensors) -> None:
    if result.keys() != expected.keys() or not all(
        result[name].device == each.device and torch.equal(result[name], each)
        for name, each in expected.items()
    ):
        raise AssertionError("the result is wrong")


def check_and_erase(expected: Tensors) -> Callable[[Tensors], None]:
    """The next call may get the same memory."""

    def check(result: Tensors) -> None:
        check_equal(result, expected)
        for tensor in result.values():
            tensor.zero_()

    return check


class Row:
    """A method whose name begins with "seam" is compared with the fastest baseline."""

    def __init__(self, title: str, size: int, check: Callable[[Any], object]) -> None:
        self.title, self.size, self.check = title, size, check
        self.cores = len(os.sched_getaffinity(0))
        print(f"{title}: {size / 1e9:.2f} GB, {self.cores} cores", flush=True)
        self.seconds: dict[str, float] = {}

    def time(
        self,
        name: str,
        method: Callable[[], Any],
        before: Callable[[], object] = lambda: None,
        calls: int = MOST_CALLS,
    ) -> None:
        """`method` returns its result, or a context within which that is valid."""
        try:
            times = [self._call(method, before)]
            while len(times) < calls and times[0] < SECONDS_OF_A_SLOW_CALL:
                times.append(self._call(method, before))
                if sum(times[1:]) > SECONDS_FOR_A_METHOD:
                    break
        except Exception as failure:  # noqa: BLE001 (a peer may raise anything)
            print(f"  {name:34} FAILED: {type(failure).__name__}: {failure!s:.200}", flush=True)
            if name.startswith("seam"):
                failures_of_seam.append(name)
                records.add(self.title, name, self.cores, error=str(failure))
            return
        later = times[1:] or times
        records.add(self.title, name, self.cores, seconds=later, counters={"bytes": self.size})
        median = self.seconds[name] = statistics.median(later)
        each = " ".join(f"{seconds * 1e3:.0f}" for seconds in times)
        speed = self.size / median / 1e9
        print(f"  {name:34} {median * 1e3:7.1f} ms {speed:5.1f} GB/s ({each})", flush=True)

    def compare(self) -> None:
        ours = {name: each for name, each in self.seconds.items() if name.startswith("seam")}
        theirs = {name: each for name, each in self.seconds.items() if name not in ours}
        if theirs:
            best = min(theirs, key=theirs.__getitem__)
            ratios = "; ".join(f"{name} {theirs[best] / each:.2f}x" for name, each in ours.items())
            print(f"  => against {best}: {ratios}", flush=True)

    def _call(self, method: Callable[[], Any], before: Callable[[], object]) -> float:
        before()
        wait_for_gpu()
        start = time.perf_counter()
        made = method()
        with made if isinstance(made, AbstractContextManager) else nullcontext(made) as result:
            wait_for_gpu()
            seconds = time.perf_counter() - start
            self.check(result)
        return seconds
