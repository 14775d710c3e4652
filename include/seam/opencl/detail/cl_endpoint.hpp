#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include <seam/opencl/detail/cl_api.hpp>
#include <seam/opencl/detail/cl_pinned_block.hpp>
#include <seam/transfer/staging_options.hpp>

namespace seam::detail {

/// The queue that a `cl_engine` serves, and what its device means for staging.
class cl_endpoint {
 public:
  cl_endpoint(const cl::CommandQueue& queue)
      : queue_{cl_checked(queue)},
        context_{cl_queue_property<cl_context>(queue(), CL_QUEUE_CONTEXT)},
        device_{cl_queue_property<cl_device_id>(queue(), CL_QUEUE_DEVICE)},
        is_cpu_{(cl_device_property<cl_device_type>(device_, CL_DEVICE_TYPE) &
                 CL_DEVICE_TYPE_CPU) != 0},
        shares_memory_{is_cpu_ || cl_device_property<cl_bool>(
                                      device_, CL_DEVICE_HOST_UNIFIED_MEMORY) != CL_FALSE},
        single_threaded_{cl_device_text(device_, CL_DEVICE_NAME).starts_with("Oclgrind")} {}

  [[nodiscard]] const cl::CommandQueue& queue() const noexcept { return queue_; }
  [[nodiscard]] cl_context context() const noexcept { return context_; }
  [[nodiscard]] cl_device_id device() const noexcept { return device_; }
  [[nodiscard]] std::pair<cl_context, cl_device_id> place() const noexcept {
    return {context_, device_};
  }

  /// With no link in between, staging would only copy everything twice.
  [[nodiscard]] bool is_cpu() const noexcept { return is_cpu_; }
  [[nodiscard]] bool shares_memory() const noexcept { return shares_memory_; }
  /// Oclgrind's runtime has no locks, so its copies are made by the thread that asks for them.
  [[nodiscard]] bool single_threaded() const noexcept { return single_threaded_; }

  /// OpenCL cannot be asked whether an address is pinned.
  [[nodiscard]] staging_route route_for(std::span<const std::byte> /*array*/) const noexcept {
    return shares_memory_ ? staging_route::direct : staging_route::staged;
  }

  [[nodiscard]] cl_pinned_block allocate_pinned(std::size_t bytes) const {
    return {context_, device_, bytes};
  }

 private:
  cl::CommandQueue queue_;  // It keeps the context alive.
  cl_context context_;
  cl_device_id device_;
  bool is_cpu_;
  bool shares_memory_;
  bool single_threaded_;
};

}  // namespace seam::detail
