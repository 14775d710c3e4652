#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include <seam/memory/error_handler.hpp>
#include <seam/opencl/detail/cl_api.hpp>

namespace seam::detail {

/// Pinned host memory, in the one way that OpenCL offers it: a `CL_MEM_ALLOC_HOST_PTR` buffer that
/// stays mapped. Drivers recognise its addresses in reads and writes of other buffers.
class cl_pinned_block {
 public:
  cl_pinned_block(cl_context context, cl_device_id device, std::size_t bytes)
      : mapping_{std::make_unique<mapping>()} {
    cl::CommandQueue queue = cl_make_queue(context, device);
    std::swap(mapping_->queue(), queue());
    cl_int code = CL_SUCCESS;
    mapping_->buffer() = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, bytes, nullptr, &code);
    cl_check(code, "clCreateBuffer");
    mapping_->data =
        clEnqueueMapBuffer(mapping_->queue(), mapping_->buffer(), CL_TRUE,
                           CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, nullptr, nullptr, &code);
    cl_check(code, "clEnqueueMapBuffer");
  }

  [[nodiscard]] std::byte* get() const noexcept { return static_cast<std::byte*>(mapping_->data); }

 private:
  struct mapping {
    ~mapping() {
      if (data == nullptr) return;
      insist_on([this] {
        cl_check(clEnqueueUnmapMemObject(queue(), buffer(), data, 0, nullptr, nullptr),
                 "clEnqueueUnmapMemObject");
      });
      report_failure_of([this] { cl_check(clFinish(queue()), "clFinish"); });
    }

    cl::CommandQueue queue;
    cl::Buffer buffer;
    void* data = nullptr;
  };

  std::unique_ptr<mapping> mapping_;
};

}  // namespace seam::detail
