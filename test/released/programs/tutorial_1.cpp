// needs: opencl
#include <seam/opencl.hpp>

#include <cstdio>

int main() {
  const cl::Context context{CL_DEVICE_TYPE_DEFAULT};
  const cl::CommandQueue queue{context};
  const cl::Program program{context, "kernel void f(global float* x) { x[get_global_id(0)] *= 2; }"};
  program.build();
  const cl::Kernel twice{program, "f"};

  const seam::cl_buffer gpu{queue};
  seam::vector<float, seam::cl_buffer> samples({1, 2, 3}, gpu);
  samples.push_back(4);
  {
    const auto loan = seam::lend(samples, seam::read_write);
    seam::set_arg(twice, 0, loan);
    queue.enqueueNDRangeKernel(twice, cl::NullRange, cl::NDRange{loan.size()});
  }  // Waits for the kernel, and brings the results back.
  std::printf("%g\n", samples[3]);  // 8
  return samples[3] == 8 ? 0 : 1;
}
