#pragma once

#include <cstddef>

#include <hip/hip_runtime_api.h>

#include <seam/hip/detail/check.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// How many bytes are pinned from a host address on, or 0 if the runtime does not say.
inline std::size_t pinned_bytes_from(const hipPointerAttribute_t& address) noexcept {
  void* first = address.devicePointer;
  hipDeviceptr_t base{};
  std::size_t size = 0;
  hipError_t code = hipMemGetAddressRange(&base, &size, reinterpret_cast<hipDeviceptr_t>(first));
  if (code == hipSuccess && base == hipDeviceptr_t{}) {
    // For registered memory ROCm gives only the size. This attribute is its start on the host.
    first = address.hostPointer;
    code = hipPointerGetAttribute(&base, HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                  reinterpret_cast<hipDeviceptr_t>(first));
  }
  if (code != hipSuccess) {
    forget_hip_error();
    return 0;
  }
  const std::size_t offset = address_of(first) - address_of(reinterpret_cast<void*>(base));
  return offset < size ? size - offset : 0;
}

}  // namespace seam::detail
