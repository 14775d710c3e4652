#pragma once

#include "support/portable/kernel.hpp"

#include <seam/opencl.hpp>

#include <cstddef>
#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

namespace seam::examples {

/// A queue on the first GPU of any platform; unless `gpu_only`, on any device if there is no GPU.
/// @throws unsupported
inline cl::CommandQueue open_opencl_queue(bool gpu_only = false) {
  cl_uint count = 0;
  clGetPlatformIDs(0, nullptr, &count);
  std::vector<cl_platform_id> platforms(count);
  if (count != 0) clGetPlatformIDs(count, platforms.data(), nullptr);
  for (const cl_device_type type :
       {cl_device_type{CL_DEVICE_TYPE_GPU}, cl_device_type{CL_DEVICE_TYPE_ALL}}) {
    for (cl_platform_id platform : platforms) {
      cl_device_id found = nullptr;
      if (clGetDeviceIDs(platform, type, 1, &found, nullptr) != CL_SUCCESS) continue;
      const cl::Device device{found};
      // Intel's runtime forgets a context whose last handle has gone, though a queue still has it.
      const cl::Context context{device};
      clRetainContext(context());
      return cl::CommandQueue{context, device};
    }
    if (gpu_only) break;
  }
  throw unsupported{"OpenCL has no such device; install a driver, such as pocl-opencl-icd"};
}

template <backend B>
  requires cl_buffer_backend<B> || cl_svm_backend<B>
B on_new_queue(const B& policy) {
  const cl::CommandQueue& queue = policy.queue();
  return policy.on(
      cl::CommandQueue{queue.getInfo<CL_QUEUE_CONTEXT>(), queue.getInfo<CL_QUEUE_DEVICE>()});
}

/// The text of a kernel `entry`, which calls `run` with these parameters. It takes each pointer as
/// a base and an offset in bytes, so that a part of a buffer needs no sub-buffer: those must be
/// aligned, and can crash PoCL 7.1.
template <class... Parameters>
std::string entry_text(void (* /*at*/)(unsigned long, unsigned long, Parameters...)) {
  std::ostringstream declared;
  std::ostringstream passed;
  int index = 0;
  for (const bool is_pointer : {std::is_pointer_v<Parameters>...}) {
    if (is_pointer) {
      declared << ", global char* base" << index << ", ulong offset" << index;
      passed << ", (global void*)(base" << index << " + offset" << index << ")";
    } else {
      declared << ", ulong size" << index;
      passed << ", size" << index;
    }
    ++index;
  }
  return "kernel void entry(ulong columns" + declared.str() + ") { run(columns" + passed.str() +
         "); }";
}

template <class Kernel, backend B>
  requires cl_buffer_backend<B> || cl_svm_backend<B>
class launcher<Kernel, B> {
 public:
  explicit launcher(const B& policy) : queue_{policy.queue()} {
    const cl::Device device = queue_.getInfo<CL_QUEUE_DEVICE>();
    program_ = cl::Program{
        queue_.getInfo<CL_QUEUE_CONTEXT>(),
        kernel_text<Kernel>("#define GLOBAL global\n",
                            "size_t row = get_global_id(1), column = get_global_id(0);") +
            entry_text(&Kernel::at)};
    if (clBuildProgram(program_(), 0, nullptr, "", nullptr, nullptr) != CL_SUCCESS) {
      throw error{"the kernel does not build:\n" +
                  program_.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device)};
    }
    const auto most =
        cl::Kernel{program_, "entry"}.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device);
    if (most >= group_width) group_ = {group_width, 1};
  }

  template <class... Args>
  void operator()(std::size_t rows, std::size_t columns, const Args&... args) const {
    // A new one each time: NVIDIA refuses a kernel object whose earlier SVM argument was freed.
    cl::Kernel kernel{program_, "entry"};
    cl_uint index = 0;
    set(kernel, index, columns);
    (set(kernel, index, args), ...);
    const cl::NDRange grid{std::size_t{groups_across(columns)} * group_width, rows};
    detail::cl_check(queue_.enqueueNDRangeKernel(kernel, cl::NullRange, grid, group_),
                     "clEnqueueNDRangeKernel");
  }

 private:
  static void set(cl::Kernel& kernel, cl_uint& index, cl_ulong size) {
    kernel.setArg(index++, size);
  }

  // Like set_arg_with_offset, but in bytes: `entry` has no element size for a `void*` parameter.
  template <class T>
  static void set(cl::Kernel& kernel, cl_uint& index, const device_span<T, B>& loan) {
    if constexpr (cl_buffer_backend<B>) {
      kernel.setArg(index++, loan.buffer());
      set(kernel, index, loan.offset() * sizeof(T));
    } else {
      set_arg(kernel, index++, loan);
      set(kernel, index, 0);
    }
  }

  cl::CommandQueue queue_;
  cl::Program program_;
  cl::NDRange group_ = cl::NullRange;
};

}  // namespace seam::examples
