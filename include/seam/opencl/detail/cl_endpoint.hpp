#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include <seam/opencl/detail/cl_api.hpp>
#include <seam/opencl/detail/cl_block_kernel.hpp>
#include <seam/opencl/detail/cl_pinned_block.hpp>
#include <seam/transfer/staging_options.hpp>

namespace seam::detail {

/// The queue that a `cl_engine` serves, and what its device means for staging.
class cl_endpoint {
 public:
  /// `svm_flags` are those of the SVM that it will be given, which OpenCL cannot be asked for.
  cl_endpoint(const cl::CommandQueue& queue, cl_mem_flags svm_flags = 0)
      : queue_{cl_checked(queue)},
        context_{cl_queue_property<cl_context>(queue(), CL_QUEUE_CONTEXT)},
        device_{cl_queue_property<cl_device_id>(queue(), CL_QUEUE_DEVICE)},
        is_cpu_{(cl_device_property<cl_device_type>(device_, CL_DEVICE_TYPE) &
                 CL_DEVICE_TYPE_CPU) != 0},
        shares_memory_{is_cpu_ || cl_device_property<cl_bool>(
                                      device_, CL_DEVICE_HOST_UNIFIED_MEMORY) != CL_FALSE},
        single_threaded_{cl_device_text(device_, CL_DEVICE_NAME).starts_with("Oclgrind")},
        svm_flags_{svm_flags},
        kernel_{cl_block_kernel::of(context_, device_)} {}

  cl_endpoint(cl_command_queue queue) : cl_endpoint{cl_retained(queue)} {}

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

  [[nodiscard]] const char* cannot_copy_blocks(const cl_address& device) const noexcept {
    const char* const refusal =
        cl_keeps_kernels_out(device.buffer, svm_flags_, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY);
    return refusal != nullptr ? refusal : kernel_->obstacle();
  }

  void load_block_kernel() const noexcept { kernel_->load(); }
  [[nodiscard]] cl_block_kernel& block_kernel() const noexcept { return *kernel_; }

 private:
  cl::CommandQueue queue_;  // It keeps the context alive.
  cl_context context_;
  cl_device_id device_;
  bool is_cpu_;
  bool shares_memory_;
  bool single_threaded_;
  cl_mem_flags svm_flags_;
  std::shared_ptr<cl_block_kernel> kernel_;
};

}  // namespace seam::detail
