"""to_device, to_host and the DLPack protocol, with NumPy as the other library."""

import ctypes
import enum
import gc
import os
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import seam

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()


def fetched(tensor):
    return np.from_dlpack(seam.to_host(tensor))


@pytest.mark.parametrize("dtype", DTYPES + ["complex64", "complex128"])
def test_every_dtype_and_shape_comes_back(device, dtype):
    for shape in [(), (0,), (3, 0, 2), (1,), (5, 1, 7)]:
        array = (np.arange(np.prod(shape, dtype=int)) + 3).astype(dtype).reshape(shape)
        tensor = seam.to_device(array, device)
        assert (tensor.shape, tensor.dtype, tensor.device) == (shape, dtype, device)
        np.testing.assert_array_equal(fetched(tensor), array, strict=True)


def test_a_large_unaligned_read_only_array_is_copied(device):
    data = np.random.default_rng(1).bytes(40_000_001)
    array = np.frombuffer(data, np.uint32, offset=1)
    assert fetched(seam.to_device(seam.to_device(array, device), device)).tobytes() == data[1:]


def test_the_source_is_free_on_return(device):
    array = np.arange(1 << 20)
    alive = weakref.ref(array)
    tensor = seam.to_device(array, device)
    array[:] = 0
    del array
    assert alive() is None
    np.testing.assert_array_equal(fetched(tensor), np.arange(1 << 20))


def test_consumers_share_the_memory_and_outlive_the_tensor():
    tensor = seam.to_host(np.arange(4, dtype=np.float32))
    floats, bits = np.from_dlpack(tensor), np.from_dlpack(tensor.view("uint32"))
    assert repr(tensor) == "seam.Tensor(shape=(4,), dtype='float32', device='cpu')"
    del tensor
    gc.collect()
    floats[0] = 1.0
    assert bits[0] == 0x3F800000


@pytest.mark.parametrize("consume", [np.from_dlpack, lambda tensor: tensor.__dlpack__()])
def test_the_last_consumer_or_unused_capsule_frees_the_memory(consume):
    def resident_mib():
        with open("/proc/self/statm") as pages:
            return int(pages.read().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20

    array = np.ones(128 << 20, np.uint8)
    holder = consume(seam.to_host(array))
    before = resident_mib()
    del holder
    assert before - resident_mib() > 100


def test_libraries_from_before_dlpack_1_work_both_ways(device):
    class Old:
        def __init__(self, inner):
            self.inner = inner

        def __dlpack__(self, stream=None):
            capsule = self.inner.__dlpack__(stream=stream)
            assert '"dltensor"' in repr(capsule)
            return capsule

        def __dlpack_device__(self):
            return self.inner.__dlpack_device__()

    tensor = seam.to_host(Old(seam.to_device(Old(np.arange(5)), device)))
    np.testing.assert_array_equal(np.from_dlpack(Old(tensor)), np.arange(5))


def test_a_consumer_may_ask_for_a_copy(device):
    def flags(capsule):
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        return ctypes.c_uint64.from_address(pointer(capsule, b"dltensor_versioned") + 24).value

    tensor = seam.to_device(np.arange(4), device)
    copy = np.from_dlpack(tensor, device="cpu", copy=True)
    copy += 1
    assert (copy.tolist(), fetched(tensor).tolist()) == ([1, 2, 3, 4], [0, 1, 2, 3])
    assert flags(tensor.__dlpack__(max_version=(1, 0), copy=True)) == 2
    assert flags(tensor.__dlpack__(max_version=(2, 0))) == 0
    for other in [{"dl_device": (2, 7), "copy": False}, {"dl_device": (4, 0)}]:
        with pytest.raises(BufferError):
            tensor.__dlpack__(**other)


def test_bad_arguments_are_refused(device):
    array = np.arange(6).reshape(2, 3)
    with pytest.raises(TypeError, match="a list does not support DLPack"):
        seam.to_device([1, 2], device)
    with pytest.raises(BufferError):
        seam.to_device(array.astype(">i4"), device)
    for name in ["tpu", "cuda:", "cuda:-1", "cuda:0x", "cuda:99999999999", -1, True, None]:
        with pytest.raises(ValueError, match="give 'cpu', 'cuda' or 'cuda:N'"):
            seam.to_device(array, name)
    for dtype in ["int32", "quad", ""]:
        with pytest.raises(ValueError, match="int64 cannot be viewed"):
            seam.to_device(array, device).view(dtype)


def test_the_mode_can_be_queried(device):
    expected = ("host", "ordinary memory") if device == "cpu" else ("cuda_device", "replicated")
    found = seam.info(device)
    assert (found["policy"], found["mode"]) == expected


def test_a_missing_gpu_is_an_error_and_not_a_fallback():
    program = "import numpy, seam; seam.to_device(numpy.ones(1))"
    hidden = dict(os.environ, CUDA_VISIBLE_DEVICES="-1", LD_PRELOAD="")  # Nor a stand-in.
    command = [sys.executable, "-c", program]
    ended = subprocess.run(command, env=hidden, capture_output=True, text=True)
    assert ended.returncode == 1 and "seam.Unsupported" in ended.stderr
    assert "device='cpu'" in ended.stderr and "policy" not in ended.stderr


def test_threads_may_copy_one_array_at_once(device):
    array = np.arange(1 << 20)
    shared = seam.to_device(array, device)
    with ThreadPoolExecutor(4) as threads:
        results = threads.map(lambda each: fetched(seam.to_device(each, device)), [array, shared] * 8)
    assert all(np.array_equal(result, array) for result in results)


def test_other_threads_run_during_a_copy(device):
    """The other thread can change the source in mid-copy only if the copy has released the GIL."""
    array = np.zeros(8 << 20, np.int64)
    ends = memoryview(array)
    early, late = len(array) // 4, -len(array) // 4  # memcpy takes the two ends together.
    stop = threading.Event()

    def count():
        while not stop.is_set():
            ends[early] = ends[late] = ends[early] + 1

    counter = threading.Thread(target=count)
    counter.start()
    try:
        copies = (fetched(seam.to_device(array, device)) for _ in range(200))
        assert any(abs(copy[late] - copy[early]) > 1 for copy in copies)
    finally:
        stop.set()
        counter.join()


def test_numpy_functions_use_the_values(device):
    values = np.arange(6.0).reshape(2, 3)
    tensor = seam.to_device(values, device)
    np.testing.assert_array_equal(np.asarray(tensor), values, strict=True)
    assert (np.sum(tensor), np.size(tensor), np.array_equal(tensor, values)) == (15, 6, True)
    assert np.asarray(tensor, np.int8).dtype == np.int8
    np.array(tensor)[0, 0] = 7
    assert np.asarray(tensor)[0, 0] == 0
    if device == "cpu":
        np.asarray(tensor)[0, 0] = 7
        assert np.asarray(tensor)[0, 0] == 7
    else:
        assert not np.asarray(tensor).flags.writeable
        with pytest.raises(ValueError, match="only as a copy"):
            np.asarray(tensor, copy=False)


def test_numpy_gets_the_dtypes_that_it_lacks_from_ml_dtypes(device):
    values = np.arange(6).astype(ml_dtypes.bfloat16)
    tensor = seam.to_device(values, device)
    assert tensor.dtype == "bfloat16"
    np.testing.assert_array_equal(np.asarray(tensor), values, strict=True)
    with pytest.raises(TypeError, match="from_dlpack"):
        np.asarray(seam.to_host(np.uint8([1])).view("float4_e2m1fn_x2"))


@pytest.mark.parametrize("spelling", [(1, None), [1, 0], (enum.IntEnum("Kind", "CPU")(1), 0), (3, 0)])
def test_a_producer_may_spell_the_cpu_in_any_way(device, spelling):
    class Producer:
        def __dlpack_device__(self):
            return spelling

        def __dlpack__(self, **options):
            return np.arange(4.0).__dlpack__(**options)

    np.testing.assert_array_equal(seam.to_device(Producer(), device), np.arange(4.0))


def test_a_device_may_be_spelled_in_any_way(gpu):
    for name in [0, np.int64(0), "cuda", "gpu", "gpu:0", "CUDA:0"]:
        assert seam.to_device(np.ones(1), name).device == gpu
    assert seam.to_device(np.ones(1), "cpu:0").device == "cpu"
    with pytest.raises(ValueError, match="no device 99"):
        seam.to_device(np.ones(1), 99)


def test_too_large_a_tensor_is_a_memory_error_without_advice_for_cpp(device):
    with pytest.raises(MemoryError, match="too little memory|drop other tensors"):
        seam.to_device(np.broadcast_to(np.uint8(1), (1 << 60,)), device)


def test_importing_seam_imports_no_framework():
    program = "import seam, sys; sys.exit(bool({'numpy', 'torch', 'jax'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_process_may_end_during_copies(device):
    program = f"""
import numpy, seam, threading
array, started = numpy.ones(1 << 16), threading.Event()
def copy_forever():
    while seam.to_device(array, {device!r}):
        started.set()
threading.Thread(target=copy_forever, daemon=True).start()
started.wait()
pending = seam.copy_async(array, seam.to_device(array, {device!r}))
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
