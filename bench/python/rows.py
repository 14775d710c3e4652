"""The rows. Each is a function of the workload, and runs in a process of its own."""

import os
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import peers
import seam
import seam.torch
import timing
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from timing import Row, check_and_erase, check_equal, gpu_bytes_in_use, report_gpu_peak
from workload import VOCABULARY, Tensors, Workload

ROUTES: list[Any] = ["cached", "mapped"]
_open_theirs: Any = safe_open


def failures_of_seam() -> int:
    return len(timing.failures_of_seam)


def _size(tensors: Tensors) -> int:
    return sum(each.nbytes for each in tensors.values())


def _in_torch(tensors: dict[str, seam.Tensor]) -> Tensors:
    return {name: torch.from_dlpack(each) for name, each in tensors.items()}


def _load(path: Path, device: torch.device, route: Any = None) -> Tensors:
    with seam.open(path, route) as checkpoint:
        return _in_torch(checkpoint.load(device=device))


def _filled_model(work: Workload) -> Any:
    model = work.empty_model()
    seam.torch.load_model(model, work.checkpoint, device=work.device)
    return model


def _write_out(paths: list[str]) -> None:
    """The write-back would compete with the reads."""
    for path in paths:
        with open(path, "rb") as file:
            os.fsync(file.fileno())


def prepare(work: Workload) -> None:
    """The page cache's pages are no larger than the writes, so it matters who saves the files."""
    weights = work.weights()
    limit = _size(weights) * 6 // 10
    seam.save_safetensors(weights, work.own_checkpoint, max_shard_size=limit)
    work.checkpoint.mkdir()
    for path in work.own_checkpoint.iterdir():
        if path.suffix == ".json":
            shutil.copy(path, work.checkpoint)
        else:
            shard = _load(path, torch.device("cpu"))
            save_file(shard, work.checkpoint / path.name)
    _write_out(list(map(str, work.folder.glob("*/*"))))
    name = seam.info(work.device)["device"]
    print(f"  {name}; {len(weights)} tensors in {len(work.files)} files")


def into(work: Workload) -> None:
    expected, model = work.weights(), _filled_model(work)
    parameters = model.state_dict()
    row = Row("load into existing parameters", _size(expected), check_and_erase(expected))

    def load_by(route: Any) -> Any:
        with seam.open(work.checkpoint, route) as checkpoint:
            seam.torch.load_model(model, checkpoint)
        return parameters

    def load_into() -> Any:
        with seam.open(work.checkpoint) as checkpoint:
            checkpoint.load_into(parameters)
        return parameters

    row.check(parameters)
    with report_gpu_peak():
        load_by(None)
    row.check(parameters)
    row.time("seam", partial(load_by, None))
    row.time("seam, load_into", load_into)
    for route in ROUTES:
        row.time(f"seam, {route}", partial(load_by, route))
    target = torch.zeros(row.size, dtype=torch.uint8, device=work.device)
    pinned = torch.ones(row.size, dtype=torch.uint8, pin_memory=work.device.type == "cuda")
    row.check = lambda result: check_equal({"": result.min()}, {"": result.new_ones(())})
    row.time("a pinned copy", lambda: target.copy_(pinned, non_blocking=True))
    row.compare()


def load(work: Workload) -> None:
    expected = work.weights()
    row = Row("load cached files", _size(expected), check_and_erase(expected))
    row.time("seam", lambda: _in_torch(seam.load_safetensors(work.checkpoint, work.device)))
    for route in ROUTES:
        row.time(f"seam, {route}", partial(_load, work.checkpoint, work.device, route), calls=3)
        own = partial(_load, work.own_checkpoint, work.device, route)
        row.time(f"seam, {route}, files that it saved", own, calls=3)
    for name, loader in peers.LOADERS.items():
        row.time(name, partial(loader, work, True), calls=3)
    row.compare()


def disk(work: Workload) -> None:
    def drop_from_cache() -> None:
        for path in work.files:
            with open(path, "rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    expected = work.weights()
    row = Row("load from disk", _size(expected), check_and_erase(expected))
    ours = partial(_load, work.checkpoint, work.device)
    row.time("seam", ours, drop_from_cache, calls=2)
    row.time("seam, direct", partial(ours, "direct"), drop_from_cache, calls=2)
    for name, loader in peers.LOADERS.items():
        row.time(name, partial(loader, work, False), drop_from_cache, calls=2)
    row.compare()


def small(work: Workload) -> None:
    expected = work.random({f"expert.{i}": (100, work.width) for i in range(3072)})
    path = work.folder / "small.safetensors"
    seam.save_safetensors(expected, path)
    _write_out([str(path)])
    row = Row("3,072 small tensors", _size(expected), check_and_erase(expected))
    methods: dict[str, Callable[[], Tensors]] = {
        "seam": lambda: _in_torch(seam.load_safetensors(path, work.device)),
        "load_file": lambda: load_file(path, str(work.device)),
    }
    for name, method in methods.items():
        before, held = gpu_bytes_in_use(), method()
        print(f"    {name} holds {(gpu_bytes_in_use() - before) / row.size:.3f} times the bytes")
        del held
        row.time(name, method)
    row.check = lambda result: check_equal(_in_torch(result), expected)
    row.time("seam, without from_dlpack", partial(seam.load_safetensors, path, work.device))
    row.compare()
    path.unlink()


def eighth(work: Workload) -> None:
    weights = work.weights()
    for axis, title in [(0, "rows"), (-1, "columns")]:
        parts = {}
        for name, each in weights.items():
            index = [slice(None)] * each.dim()
            index[axis] = slice(each.shape[axis] * 3 // 8, each.shape[axis] * 4 // 8)
            parts[name] = tuple(index)
        _time_parts(work, title, parts, {name: weights[name][at] for name, at in parts.items()})


def _time_parts(
    work: Workload, title: str, parts: dict[str, tuple[slice, ...]], expected: Tensors
) -> None:
    def together() -> Tensors:
        with seam.open(work.checkpoint) as checkpoint:
            wanted = [checkpoint[name][index] for name, index in parts.items()]
            return _in_torch(checkpoint.load(wanted, work.device))

    def one_by_one() -> Tensors:
        with seam.open(work.checkpoint) as checkpoint:
            return _in_torch({k: checkpoint[k][at].to(work.device) for k, at in parts.items()})

    def get_slice() -> Tensors:
        result: Tensors = {}
        for path in work.files:
            with _open_theirs(path, "pt", str(work.device)) as file:
                names = file.keys()
                result |= {name: file.get_slice(name)[parts[name]] for name in names}
        return result

    row = Row(f"an eighth of each tensor, by {title}", _size(expected), check_and_erase(expected))
    row.time("seam", together)
    row.time("seam, one by one", one_by_one, calls=3)
    row.time("get_slice", get_slice, calls=3)
    row.compare()


def save(work: Workload) -> None:
    weights, folder = work.weights(), work.folder / "saved"
    shards: list[list[str]] = []

    def check(_result: None) -> None:
        saved = [_load(path, work.device) for path in sorted(folder.glob("*.safetensors"))]
        shards[:] = map(list, saved)
        check_equal({name: each for shard in saved for name, each in shard.items()}, weights)

    def clear() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()

    def save_each() -> None:
        for number, names in enumerate(shards):
            save_file({name: weights[name] for name in names}, folder / f"{number}.safetensors")

    row = Row("save in shards", _size(weights), check)
    limit = row.size * 10 // 78
    row.time("seam", lambda: seam.save_safetensors(weights, folder, None, limit), clear, calls=3)
    print(f"    {len(shards)} shards")
    row.time("save_file for each", save_each, clear, calls=2)
    row.compare()
    shutil.rmtree(folder)


@torch.no_grad()  # type: ignore[misc, untyped-decorator, unused-ignore]
def offload(work: Workload) -> None:
    from accelerate import cpu_offload

    model = _filled_model(work)
    tokens = torch.randint(VOCABULARY, (8, work.width // 2), device=work.device)

    def forward() -> Tensors:
        return {"logits": model(tokens).logits}

    expected, size = forward(), _size(model.state_dict())
    check = partial(check_equal, expected=expected)
    Row("a forward pass, resident", size, check).time("PyTorch", forward, calls=3)
    row = Row("a forward pass with a budget of a quarter", size, check)
    budget = max(size // 4, 2 * model.lm_head.weight.nbytes)
    resident, model = model, work.empty_model()
    for route in ROUTES:
        files = seam.open(work.checkpoint, route)
        with files, seam.torch.offload(model, budget, files, device=work.device):
            row.time(f"seam, from the files, {route}", forward)
    model, start = resident, time.perf_counter()
    with seam.torch.offload(model, budget, device=work.device) as session:
        print(f"    entering took {time.perf_counter() - start:.1f} s")
        for _ in range(3):  # It takes some passes to learn which weights to keep.
            forward()
        row.time("seam", forward)
        moved, start = session.stats()["bytes_in"], time.perf_counter()
        forward()
        print(f"    a pass is enqueued in {(time.perf_counter() - start) * 1e3:.0f} ms", end="")
        print(f" and brings in {(session.stats()['bytes_in'] - moved) / 1e9:.2f} GB")
    seam.torch.load_model(model, work.checkpoint, device="cpu")
    cpu_offload(model, work.device)
    row.time("accelerate's cpu_offload", forward, calls=3)
    row.compare()


def sleep(work: Workload) -> None:
    expected, model = work.weights(), _filled_model(work)
    row = Row("sleep and wake", _size(expected), partial(check_equal, expected=expected))
    first_halves = []

    def round_trip(away: Callable[[Any], object], back: Callable[[Any], object]) -> Any:
        start = time.perf_counter()
        away(model)
        first_halves.append(f"{(time.perf_counter() - start) * 1e3:.0f}")
        if any(each.is_cuda for each in model.parameters()):
            raise AssertionError("a parameter is still on the GPU")
        back(model)
        return model.state_dict()

    row.time("seam", partial(round_trip, seam.torch.sleep, seam.torch.wake))
    row.time(".cpu() and .cuda()", partial(round_trip, torch.nn.Module.cpu, torch.nn.Module.cuda))
    print(f"    of those, to the host: {' '.join(first_halves)} ms")
    row.compare()


def pages(work: Workload) -> None:
    count, length = 2 * work.width, 16384
    cache = work.random({"": (4 * count, length)})[""]
    host = torch.randn(4 * count, 1, dtype=cache.dtype).expand_as(cache).contiguous()
    for kind in ["pageable", "pinned"] if cache.is_cuda else ["pageable"]:
        host = host.pin_memory() if kind == "pinned" else host
        _time_pages(f"to the GPU, from {kind} memory", host, cache, count)
        cache.normal_()
        _time_pages(f"from the GPU, to {kind} memory", cache, host, count)


def _time_pages(title: str, source: torch.Tensor, out: torch.Tensor, count: int) -> None:
    read, written = (torch.randperm(len(source))[:count] for _ in range(2))
    read_there, written_there = read.to(source.device), written.to(out.device)
    expected = {"": source[read_there].to(out.device)}

    def check(_result: object) -> None:
        check_equal({"": out[written_there]}, expected)
        out.index_fill_(0, written_there, 0)

    def with_torch() -> None:
        out.index_copy_(0, written_there, source.index_select(0, read_there).to(out.device))

    row = Row(f"{count} pages of 32 KiB {title}", _size(expected), check)
    row.time("seam", lambda: seam.copy(source, out, read, written))
    row.time("index_select and .to", with_torch, calls=4)
    row.compare()


def array(work: Workload) -> None:
    expected = {"": torch.arange(64 * work.width**2, dtype=torch.int32, device=work.device)}
    values = expected[""].cpu().numpy().copy()
    row = Row("a NumPy array", values.nbytes, check_and_erase(expected))
    row.time("seam", lambda: _in_torch({"": seam.to_device(values, work.device)}))
    row.time(".to", lambda: {"": torch.from_numpy(values).to(work.device, copy=True)}, calls=3)
    row.compare()
