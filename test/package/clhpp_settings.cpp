// Built once for each of a user's OpenCL-CLHPP settings, which arrive as -D options.
#ifdef CL_HPP_ENABLE_EXCEPTIONS
#define ASKED_FOR_EXCEPTIONS
#endif
#ifdef CL_HPP_TARGET_OPENCL_VERSION
#define ASKED_FOR_VERSION
constexpr int asked_version = CL_HPP_TARGET_OPENCL_VERSION;
#endif

#ifdef CLHPP_FIRST
#include <CL/opencl.hpp>
#endif

#include <seam/opencl.hpp>

#include <CL/opencl.hpp>

#if defined(CL_HPP_ENABLE_EXCEPTIONS) != defined(ASKED_FOR_EXCEPTIONS)
#error "seam changed whether CLHPP throws"
#endif
#ifdef ASKED_FOR_VERSION
static_assert(asked_version == CL_HPP_TARGET_OPENCL_VERSION);
#endif

template <class Policy>
bool runs_a_kernel(const cl::CommandQueue& queue) {
  const cl::Program program{"kernel void twice(global int* v) { v[get_global_id(0)] *= 2; }", true};
  cl::Kernel kernel{program, "twice"};
  seam::vector<int, Policy> values(64, 21, Policy{queue});
  {
    auto device = seam::lend(values, seam::read_write);
    seam::set_arg(kernel, 0, device);
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange{device.size()});
    // With CLHPP's exceptions on or off, a driver's error is a seam::error.
    try {
      seam::set_arg(kernel, 7, device);
      return false;
    } catch (const seam::error& failure) {
      if (failure.code() != CL_INVALID_ARG_INDEX) return false;
    }
  }
  return values.back() == 42;
}

int main() {
  const cl::CommandQueue queue = cl::CommandQueue::getDefault();
#if CL_HPP_TARGET_OPENCL_VERSION >= 200
  if (!runs_a_kernel<seam::cl_svm<>>(queue)) return 1;
#endif
  return runs_a_kernel<seam::cl_buffer>(queue) ? 0 : 1;
}
