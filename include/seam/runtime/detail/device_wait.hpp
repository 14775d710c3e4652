#pragma once

#include <cstddef>

#include <seam/runtime/detail/api_handle.hpp>

namespace seam::detail {

/// Its destructor waits for the work on every stream of a device. Destroy it through
/// `release_or_hold`, because that work includes a channel's kernel.
///
/// It waits by freeing a byte of device memory. `cudaDeviceSynchronize` would invalidate every
/// capture on the device, and there is no asking whether another library has begun one.
template <class Api>
class device_wait {
 public:
  /// @throws out_of_memory, error
  explicit device_wait(const typename Api::place& place) {
    const typename Api::scope inside{place};
    byte_ = {place, Api::allocate_device(1)};
  }

 private:
  api_handle<Api, std::byte*, &Api::free_device> byte_;
};

}  // namespace seam::detail
