#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include <seam/opencl.hpp>

/// What the rows that need a GPU share.
namespace seam::bench::on_gpu {

inline void check(cl_int code) {
  if (code != CL_SUCCESS) throw std::runtime_error{"OpenCL error " + std::to_string(code)};
}

inline cl::CommandQueue gpu_queue() {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_GPU, &devices);
    if (!devices.empty()) return {cl::Context{devices[0]}, devices[0]};
  }
  throw unsupported{"the streaming and spilling rows need an OpenCL GPU"};
}

}  // namespace seam::bench::on_gpu
