#!/usr/bin/env python3
"""Times the module of examples/python beside PyTorch and safetensors, on the first GPU.

It uses the cores that it is allowed, so run it under taskset. It needs 2 GiB in TMPDIR. Each time
ends when PyTorch has the tensors and the GPU is idle, and every result is compared.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import seam
import torch
from safetensors.torch import load_file, save_file

Tensors = dict[str, torch.Tensor]
REPETITIONS = 5


def model_weights() -> Tensors:
    """2 GiB of bfloat16 in the shapes of a transformer: 377 tensors of 3 KiB to 108 MiB."""
    width, inner = 1536, 4096
    shapes = {"embedding": (36864, width), "head": (36864, width), "norm": (width,)}
    for layer in range(34):
        parts = {name: (width, width) for name in ("query", "key", "value", "output")}
        parts |= {"gate": (inner, width), "up": (inner, width), "down": (width, inner)}
        parts |= {name: (width,) for name in ("norm1", "norm2", "bias1", "bias2")}
        shapes |= {f"layers.{layer}.{name}": shape for name, shape in parts.items()}
    return {
        name: torch.randn(shape, dtype=torch.bfloat16, device="cuda")
        for name, shape in shapes.items()
    }


def timed(method: Callable[[], Tensors], expected: Tensors) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    result = method()
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    if result.keys() != expected.keys() or not all(
        torch.equal(result[name], tensor) for name, tensor in expected.items()
    ):
        raise SystemExit("FAILED: a result is wrong")
    for tensor in result.values():
        tensor.zero_()  # The next run may get this memory.
    return seconds


def compare(title: str, methods: dict[str, Callable[[], Tensors]], expected: Tensors) -> None:
    """The methods take turns. The first is the baseline."""
    size = sum(tensor.nbytes for tensor in expected.values())
    print(f"{title}: {size / 2**30:.2f} GiB in {len(expected)} tensors")
    turns = [[timed(each, expected) for each in methods.values()] for _ in range(1 + REPETITIONS)]
    baseline = statistics.median(turn[0] for turn in turns[1:])
    for name, (first, *times) in zip(methods, zip(*turns)):
        median = statistics.median(times)
        spread = (max(times) - min(times)) / 2 / median
        print(
            f"  {name:26} {median * 1e3:7.1f} ms ±{spread:3.0%} {size / median / 1e9:5.1f} GB/s"
            f" {baseline / median:5.2f}x; the first call {first * 1e3:.0f} ms"
        )


def compare_loads(path: Path) -> None:
    weights = model_weights()
    save_file(weights, path)
    with open(path, "rb") as file:
        os.fsync(file.fileno())  # The write-back would compete with the reads.
    methods = {
        "safetensors load_file": lambda: load_file(path, device="cuda"),
        "seam.load_safetensors": lambda: {
            name: torch.from_dlpack(tensor) for name, tensor in seam.load_safetensors(path).items()
        },
    }
    compare("cached weights", methods, weights)


def compare_uploads() -> None:
    array = np.arange(1 << 28, dtype=np.int32)
    methods = {
        "torch.from_numpy(a).to": lambda: {"a": torch.from_numpy(array).to("cuda")},
        "seam.to_device": lambda: {"a": torch.from_dlpack(seam.to_device(array))},
    }
    expected = {"a": torch.arange(1 << 28, dtype=torch.int32, device="cuda")}
    compare("a NumPy array", methods, expected)


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, {len(os.sched_getaffinity(0))} cores")
    with tempfile.TemporaryDirectory() as folder:
        compare_loads(Path(folder) / "weights.safetensors")
    compare_uploads()


if __name__ == "__main__":
    main()
