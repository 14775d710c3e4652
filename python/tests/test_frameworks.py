"""CuPy and JAX as sources and targets."""

import os
import subprocess
import sys

import numpy as np
import pytest
import seam
from numpy.testing import assert_array_equal

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

SPIN = r"""extern "C" __global__ void spin(float* data) {
  for (long long start = clock64(); clock64() - start < 200000000;) {}
  data[0] += 1;
}"""


@pytest.fixture
def cupy(gpu):
    return pytest.importorskip("cupy", reason="CuPy is not installed")


def test_jax_arrays_are_read_but_never_written(device):
    jax = pytest.importorskip("jax", reason="JAX is not installed")
    home = jax.devices("cpu" if device == "cpu" else "gpu")[0]
    values = np.arange(12, dtype=np.float32).reshape(4, 3)
    array = jax.device_put(values, home)
    out = np.zeros((2, 3), np.float16)
    seam.copy_async(array, out, jax.device_put(np.int32([3, 1]), home)).wait()
    assert_array_equal(out, values[[3, 1]])
    tensor = seam.to_device(values, home)
    assert tensor.device == device
    assert_array_equal(jax.dlpack.from_dlpack(tensor), values)
    with pytest.raises(ValueError, match="JAX array is read-only"):
        seam.copy(values, array)


def test_cupy_arrays_of_any_strides(cupy):
    values = np.arange(48.0).reshape(6, 8)
    array = cupy.asarray(np.zeros((8, 12), np.float32))
    seam.copy(values, array[::-1, ::2].T, out_index=cupy.asarray(np.arange(6)[::-1].copy()))
    assert_array_equal(array.get()[::-1, ::2].T, values[::-1])
    assert_array_equal(seam.to_host(array.T), array.get().T)
    assert_array_equal(cupy.from_dlpack(seam.to_device(values, array.device)).get(), values)


def test_a_copy_follows_cupys_stream(cupy):
    spin, out = cupy.RawKernel(SPIN, "spin"), np.zeros(1 << 20, np.float32)
    array = cupy.asarray(out)
    for count, stream in enumerate([cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream.ptds]):
        with stream:
            spin((1,), (1,), (array,))
            seam.copy(array, out)
            assert out[0] == 2 * count + 1
            spin((1,), (1,), (array,))
        seam.copy(array, out, stream=stream)
        assert out[0] == 2 * count + 2


def test_dropping_a_tensor_lets_a_python_callback_run(cupy):
    program = f"""
import cupy, numpy, seam
tensor = seam.to_device(numpy.ones(8, numpy.float32))
array, stream = cupy.from_dlpack(tensor), cupy.cuda.Stream(non_blocking=True)
with stream:
    cupy.RawKernel({SPIN!r}, "spin")((1,), (1,), (array,))
stream.launch_host_func(lambda _: None, None)
del array, tensor
stream.synchronize()
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=20)
