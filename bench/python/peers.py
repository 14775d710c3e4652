"""The other loaders, each in its fastest mode. With `cached`, none of them uses O_DIRECT."""

import importlib
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from workload import Tensors, Workload


def instanttensor(work: Workload, cached: bool) -> Tensors:
    peer = importlib.import_module("instanttensor")
    backend = peer.Backend.MMAP if cached else None
    with peer.safe_open(work.files, "pt", work.device, backend=backend) as opened:
        return dict(opened.tensors())


def kvikio(work: Workload, cached: bool) -> Tensors:
    """It reads no format, so each file's data becomes one block with views into it."""
    os.environ["KVIKIO_COMPAT_MODE"] = "ON"
    os.environ["KVIKIO_NTHREADS"] = str(len(os.sched_getaffinity(0)))
    os.environ["KVIKIO_AUTO_DIRECT_IO_READ"] = "OFF" if cached else "ON"
    peer = importlib.import_module("kvikio")
    tensors = {}
    with ExitStack() as files:
        reads = []
        for path in work.files:
            with open(path, "rb") as file:
                header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
                start = file.tell()
            data = torch.empty(os.path.getsize(path) - start, dtype=torch.uint8, device=work.device)
            reads.append(files.enter_context(peer.CuFile(path)).pread(data, file_offset=start))
            header.pop("__metadata__", None)
            for name, entry in header.items():
                part = data[slice(*entry["data_offsets"])]
                tensors[name] = part.view(torch.bfloat16).view(entry["shape"])
        for read in reads:
            read.get()
    return tensors


@contextmanager
def fastsafetensors(work: Workload, cached: bool) -> Iterator[Tensors]:
    os.environ["FASTSAFETENSORS_ODIRECT"] = "0" if cached else "1"
    peer = importlib.import_module("fastsafetensors")
    loader = peer.SafeTensorsFileLoader(None, str(work.device), nogds=True)
    loader.add_filenames({0: work.files})
    buffers = loader.copy_files_to_device()
    yield {name: buffers.get_tensor(name) for name in loader.get_keys()}
    buffers.close()
    loader.close()


@contextmanager
def safetensors_prefetch(work: Workload, _cached: bool) -> Iterator[Tensors]:
    """It needs safetensors 0.9."""
    peer = importlib.import_module("safetensors")
    threads = max(1, len(os.sched_getaffinity(0)) // len(work.files))
    with ExitStack() as files:
        opened = [
            files.enter_context(peer.safe_open(path, "pt", str(work.device))) for path in work.files
        ]
        loaders = [each.prefetch(threads=threads) for each in opened]
        yield {name: tensor for loader in loaders for name, tensor in loader}


LOADERS = {
    "InstantTensor": instanttensor,
    "KvikIO": kvikio,
    "safetensors prefetch": safetensors_prefetch,
    "fastsafetensors": fastsafetensors,
}
