"""Views with any strides on any device, made with NumPy alone."""

import ctypes

import numpy as np
import seam

_contents = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _field(capsule, offset, kind):
    """A field of the capsule's DLTensor."""
    return kind.from_address(_contents(capsule, b"dltensor_versioned") + 32 + offset)


class Mirror:
    """A copy of `base` on a device. `of(view)` is to that copy what `view` is to `base`."""

    def __init__(self, base, device):
        self.base, self.tensor = base, seam.to_device(base, device)
        capsule = self.tensor.__dlpack__(max_version=(1, 0))
        self.address = _field(capsule, 0, ctypes.c_uint64).value

    def of(self, view):
        return _View(self, view)

    def values(self):
        return np.asarray(self.tensor)


class _View:
    def __init__(self, mirror, view):
        self.mirror, self.view, self.streams = mirror, view, []

    def __dlpack_device__(self):
        return self.mirror.tensor.__dlpack_device__()

    def __dlpack__(self, stream=None, max_version=None):
        self.streams.append(stream)
        capsule = self.view.__dlpack__(max_version=max_version)
        offset = self.view.ctypes.data - self.mirror.base.ctypes.data
        _field(capsule, 0, ctypes.c_uint64).value = self.mirror.address + offset
        _field(capsule, 8, ctypes.c_int32 * 2)[:] = self.__dlpack_device__()
        _field(capsule, 40, ctypes.c_uint64).value = 0
        return capsule
