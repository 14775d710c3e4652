#include "solver.hpp"

int_vector filled(int count, int value, seam::cl_buffer policy) {
  return int_vector(static_cast<std::size_t>(count), value, policy);
}

void add_index(int_vector& values, const cl::CommandQueue& queue) {
  cl::Kernel kernel = add_index_kernel(queue);
  auto device = seam::lend(values, seam::read_write);
  seam::set_arg(kernel, 0, device);
  queue.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange{device.size()});
}

seam::error_handler handler_in_library() {
  const seam::error_handler handler = seam::set_error_handler(nullptr);
  seam::set_error_handler(handler);
  return handler;
}
