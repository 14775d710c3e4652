"""The order of streams, on the stand-in CUDA. test_torch.py has the same for a real GPU.

A stream is held up by a Python function, which needs the GIL. So a call that waits for the device
with the GIL held never returns.
"""

import ctypes
import os
import threading

import numpy as np
import pytest
import seam
from numpy.testing import assert_array_equal
from seam import _core
from views import Mirror

pytestmark = pytest.mark.skipif(
    "standin" not in os.environ.get("LD_PRELOAD", ""), reason="it needs the stand-in CUDA"
)
cuda = ctypes.CDLL(None)
SIZE = 1 << 20


class Stream:
    """It runs nothing until `release`."""

    def __init__(self):
        handle = ctypes.c_void_p()
        assert cuda.cudaStreamCreateWithFlags(ctypes.byref(handle), 1) == 0
        self.handle, self.ptr, self.gate = handle, handle.value, threading.Event()
        self.function = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: self.gate.wait(60))
        assert cuda.cudaLaunchHostFunc(handle, self.function, None) == 0

    def fill(self, mirror, value):
        place, size = ctypes.c_void_p(mirror.address), ctypes.c_size_t(mirror.base.nbytes)
        assert cuda.cudaMemsetAsync(place, value, size, self.handle) == 0

    def is_held_up(self):
        return cuda.cudaStreamQuery(self.handle) != 0

    def release(self):
        self.gate.set()
        assert cuda.cudaStreamSynchronize(self.handle) == 0


@pytest.fixture
def mirror(gpu):
    return Mirror(np.zeros(SIZE, np.uint8), gpu)


@pytest.fixture
def stream(mirror):
    made = Stream()
    yield made
    made.release()


def test_a_download_takes_its_place_in_the_stream(mirror, stream):
    out = np.zeros(SIZE, np.uint8)
    stream.fill(mirror, 1)
    source = mirror.of(mirror.base)
    pending = seam.copy_async(source, out, stream=stream)
    stream.fill(mirror, 2)
    assert source.streams == [stream.ptr] and not pending.ready()
    stream.release()
    pending.wait()
    assert (out == 1).all() and (mirror.values() == 2).all()


def test_an_upload_takes_its_place_in_the_stream(mirror, stream):
    stream.fill(mirror, 1)
    pending = seam.copy_async(np.full(SIZE, 2, np.uint8), mirror.of(mirror.base), stream=stream.ptr)
    out = np.zeros(SIZE, np.uint8)
    place, size = ctypes.c_void_p(mirror.address), ctypes.c_size_t(SIZE)
    stream.gate.set()
    assert (
        cuda.cudaMemcpyAsync(ctypes.c_void_p(out.ctypes.data), place, size, 4, stream.handle) == 0
    )
    stream.release()
    assert (out == 2).all()
    pending.wait()


def test_an_upload_passes_an_unrelated_download(gpu, mirror, stream):
    pending = seam.copy_async(mirror.of(mirror.base), np.zeros(SIZE, np.uint8), stream=stream)
    assert_array_equal(seam.to_device(np.arange(SIZE), gpu), np.arange(SIZE))
    assert not pending.ready()
    stream.release()


def test_dropping_a_tensor_does_not_wait_for_the_device(gpu, stream):
    tensor = seam.to_device(np.ones(8), gpu)
    capsule = tensor.__dlpack__(stream=stream.ptr)
    del tensor, capsule
    assert stream.is_held_up()


def test_a_copy_is_refused_during_a_capture_and_a_drop_leaves_that_intact(gpu, mirror):
    handle, graph = ctypes.c_void_p(), ctypes.c_void_p()
    assert cuda.cudaStreamCreateWithFlags(ctypes.byref(handle), 1) == 0
    capsule = seam.to_device(np.ones(8), gpu).__dlpack__()
    assert cuda.cudaStreamBeginCapture(handle, 0) == 0
    del capsule
    with pytest.raises(seam.Unsupported, match="copy before the capture"):
        seam.copy(mirror.base, mirror.of(mirror.base), stream=handle.value)
    assert cuda.cudaStreamEndCapture(handle, ctypes.byref(graph)) == 0
    assert cuda.cudaGraphDestroy(graph) == 0


def test_a_stream_of_another_gpu_is_refused(stream):
    with pytest.raises(ValueError, match="stream is of cuda:0, but the array is on cuda:1"):
        seam.copy(np.ones(4), seam.to_device(np.ones(4), 1), stream=stream)


def test_a_copy_between_two_gpus(gpu):
    out = seam.to_device(np.zeros(SIZE, int), 1)
    seam.copy_async(seam.to_device(np.arange(SIZE), gpu), out).wait()
    assert_array_equal(out, np.arange(SIZE))


def test_weights_take_turns_within_their_budget(gpu):
    store = _core.WeightStore.open(0, 3 * SIZE, 0)
    weights = [store.add(seam._borrow.borrow(np.full(SIZE, i, np.uint8))) for i in range(8)]
    other = _core.create_stream(0)
    for value, weight in [*enumerate(weights)] * 2:
        out, transfer = np.zeros(SIZE, np.uint8), _core.Transfer()
        lent = _core.Array.of_capsule(weight.lend(False, other), other)
        transfer.add(lent, seam._borrow.borrow(out))
        transfer.run()
        assert (out == value).all()
    assert store.stats()["held_bytes"] <= 3 * SIZE
