#include <seam/opencl.hpp>

#include "features.hpp"

int main() {
  const cl::Context context{CL_DEVICE_TYPE_DEFAULT};
  const cl::CommandQueue queue{context};
  const seam::pool pooled{seam::cl_buffer{queue}};
  toolchains::use_policy(pooled);

  const seam::cl_svm<> shared{queue};
  seam::vector<int, seam::cl_svm<>> values(4, shared);
  const cl::Kernel kernel{cl::Program{context, "kernel void f(global int* d) {}", true}, "f"};
  const auto loan = seam::lend(values, seam::read_write);
  seam::set_arg(kernel, 0, loan);
}
