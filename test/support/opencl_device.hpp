#pragma once

#include <seam/opencl.hpp>

#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace seam::test {

/// The first device of the kind that SEAM_TEST_OPENCL names (`gpu` or `cpu`), or of any kind.
/// @throws unsupported if there is none.
inline cl::Device opencl_device() {
  const char* const setting = std::getenv("SEAM_TEST_OPENCL");
  const std::string kind = setting != nullptr ? setting : "";
  const cl_device_type type = kind == "gpu"   ? CL_DEVICE_TYPE_GPU
                              : kind == "cpu" ? CL_DEVICE_TYPE_CPU
                                              : CL_DEVICE_TYPE_ALL;
  cl_platform_id platforms[16];
  cl_uint count = 0;
  if (clGetPlatformIDs(16, platforms, &count) != CL_SUCCESS) count = 0;
  for (cl_uint i = 0; i < count && i < 16; ++i) {
    cl_device_id device = nullptr;
    if (clGetDeviceIDs(platforms[i], type, 1, &device, nullptr) == CL_SUCCESS) {
      return cl::Device{device};
    }
  }
  throw unsupported{"there is no OpenCL " + kind + " device"};
}

inline cl::Program build_program(const cl::Context& context, const std::string& source,
                                 const char* options = "") {
  const cl::Program program{context, source};
  if (program.build(options) != CL_SUCCESS) {
    throw std::runtime_error{program.getBuildInfo<CL_PROGRAM_BUILD_LOG>().at(0).second};
  }
  return program;
}

inline void launch(const cl::CommandQueue& queue, const cl::Kernel& kernel, std::size_t items) {
  detail::cl_check(queue.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange{items}),
                   "clEnqueueNDRangeKernel");
}

}  // namespace seam::test
