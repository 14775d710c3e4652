#pragma once

#include <cstddef>

#include <seam/core/error_handler.hpp>
#include <seam/opencl/detail/cl_api.hpp>

namespace seam::detail {

/// Pinned host memory, in the one way that OpenCL offers it: a `CL_MEM_ALLOC_HOST_PTR` buffer that
/// stays mapped. Drivers recognise its addresses in reads and writes of other buffers.
class cl_pinned_block {
 public:
  cl_pinned_block(cl_context context, cl_device_id device, std::size_t bytes)
      : queue_{cl_make_queue(context, device)} {
    cl_int code = CL_SUCCESS;
    buffer_() = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, bytes, nullptr, &code);
    cl_check(code, "clCreateBuffer");
    data_ = clEnqueueMapBuffer(queue_(), buffer_(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes,
                               0, nullptr, nullptr, &code);
    cl_check(code, "clEnqueueMapBuffer");
  }
  cl_pinned_block(const cl_pinned_block&) = delete;
  cl_pinned_block& operator=(const cl_pinned_block&) = delete;

  ~cl_pinned_block() {
    insist_on([this] {
      cl_check(clEnqueueUnmapMemObject(queue_(), buffer_(), data_, 0, nullptr, nullptr),
               "clEnqueueUnmapMemObject");
    });
    report_failure_of([this] { cl_check(clFinish(queue_()), "clFinish"); });
  }

  [[nodiscard]] std::byte* data() const noexcept { return static_cast<std::byte*>(data_); }

 private:
  cl::CommandQueue queue_;
  cl::Buffer buffer_;
  void* data_ = nullptr;
};

}  // namespace seam::detail
