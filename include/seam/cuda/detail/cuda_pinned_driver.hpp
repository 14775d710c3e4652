#pragma once

#include <cstddef>

#include <cuda_runtime_api.h>

#include <seam/cuda/detail/check.hpp>
#include <seam/cuda/detail/cuda_api.hpp>
#include <seam/host/detail/api_handle.hpp>
#include <seam/host/detail/replicating_driver.hpp>
#include <seam/host/stream_options.hpp>

namespace seam::detail {

class cuda_pinned_driver : public replicating_driver<cuda_api> {
  static void unregister(void* host) { check_cuda(cudaHostUnregister(host), "cudaHostUnregister"); }

 public:
  struct memory : replica<cuda_api> {
    api_handle<cuda_api, void*, &unregister> registration{};
  };

  cuda_pinned_driver(const stream_choice<cuda_api>& choice, const stream_options& options)
      : replicating_driver{choice, options} {
    never_stage(options.staging);
  }

  /// With unified addressing, kernels know pinned memory by the host's address.
  [[nodiscard]] memory allocate(const allocation_request& request) {
    const auto inside = enter();
    memory made;
    made.add_pinned_storage(place(), request);
    made.device = made.host;
    return made;
  }

  [[nodiscard]] memory adopt(const allocation_request& request, void* existing) {
    memory made{adopted_part(request, existing)};
    if (request.home == side::device) return made;
    const auto inside = enter();
    if (!made.pinned) {
      check_cuda(cudaHostRegister(existing, request.bytes,
                                  cudaHostRegisterPortable | cudaHostRegisterMapped),
                 "cudaHostRegister", request.bytes);
      made.registration = {place(), existing};
      made.pinned = true;
    }
    // Where the device knows these bytes by another address, the guards' copies are harmless.
    void* seen = nullptr;
    check_cuda(cudaHostGetDevicePointer(&seen, existing, 0), "cudaHostGetDevicePointer");
    made.device = static_cast<std::byte*>(seen);
    return made;
  }

  void deallocate(memory& freed) noexcept {
    replicating_driver::deallocate(freed);
    freed.registration = {};
  }

  [[nodiscard]] backend_info describe() const {
    return {"cuda_pinned", cuda_api::device_name(place()), "zero-copy",
            "kernels reach pinned host memory across the bus", 0};
  }
};

}  // namespace seam::detail
