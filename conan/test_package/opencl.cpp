#define CL_HPP_ENABLE_EXCEPTIONS
#include <seam/opencl.hpp>

#include <iostream>

int main() try {
  const cl::CommandQueue queue = cl::CommandQueue::getDefault();
  cl::Kernel twice{cl::Program{"kernel void twice(global int* v) { *v *= 2; }", true}, "twice"};
  seam::vector<int, seam::cl_buffer> values(1, 21, seam::cl_buffer{queue});
  {
    auto device = seam::lend(values, seam::read_write);
    seam::set_arg(twice, 0, device);
    queue.enqueueNDRangeKernel(twice, cl::NullRange, cl::NDRange{1});
  }
  return values.front() == 42 ? 0 : 1;
} catch (const cl::BuildError& failure) {
  for (const auto& [device, log] : failure.getBuildLog()) std::cerr << log;
  return 1;
} catch (const cl::Error& failure) {
  std::cerr << failure.what() << " failed with status " << failure.err() << '\n';
  return 1;
}
