// needs: opencl
#include <seam/opencl.hpp>

#include <vector>

int main() {
  const cl::Context context{CL_DEVICE_TYPE_DEFAULT};
  const cl::CommandQueue queue{context};
  const cl::Program program{context, "kernel void f(global float* x) { x[get_global_id(0)] *= 2; }"};
  program.build();
  const cl::Kernel twice{program, "f"};

  const std::vector<float> ones(1000, 1);
  seam::buffer samples{seam::from_range, ones, seam::cl_buffer{queue}};
  for (int step = 0; step < 10; ++step) {
    const auto loan = seam::lend(samples, seam::read_write);
    seam::set_arg(twice, 0, loan);
    queue.enqueueNDRangeKernel(twice, cl::NullRange, cl::NDRange{loan.size()});
  }
  const auto result = samples.map(seam::read_only);  // Waits for the ten kernels.
  return result.back() == 1024 ? 0 : 1;
}
