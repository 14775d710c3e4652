// Eigen works in place on a buffer while it is mapped: it writes a kernel's input and reads its
// output. The functions that do so take a mapped_span, and so serve every policy.
#define CL_HPP_ENABLE_EXCEPTIONS
#include <seam/opencl.hpp>

#include <Eigen/Core>

#include <cstdio>

namespace {

constexpr int order = 32;
using matrix = Eigen::Matrix<float, order, order>;

void write_identity(const seam::mapped_span<float>& memory) {
  Eigen::Map<matrix>{memory.data()}.setIdentity();
}

float trace(const seam::mapped_span<const float>& memory) {
  return Eigen::Map<const matrix>{memory.data()}.trace();
}

}  // namespace

int main() try {
  const cl::Context context{CL_DEVICE_TYPE_ALL};
  const cl::CommandQueue queue{context};
  const cl::Program program{context,
                            "kernel void triple(global float* m) { m[get_global_id(0)] *= 3; }"};
  program.build();
  cl::Kernel triple{program, "triple"};

  seam::buffer<float, seam::cl_buffer> elements{order * order, seam::cl_buffer{queue}};
  write_identity(elements.map(seam::overwrite));
  {
    auto device = seam::lend(elements, seam::read_write);
    seam::set_arg(triple, 0, device);
    queue.enqueueNDRangeKernel(triple, cl::NullRange, cl::NDRange{device.size()});
  }
  const float found = trace(elements.map(seam::read_only));

  std::printf("the trace of 3 I is %g, and should be %d\n", found, 3 * order);
  return found == 3 * order ? 0 : 1;
} catch (const cl::BuildError& failure) {
  for (const auto& [device, log] : failure.getBuildLog()) std::fputs(log.c_str(), stderr);
  return 1;
} catch (const cl::Error& failure) {
  std::fprintf(stderr, "eigen: %s failed with status %d\n", failure.what(), failure.err());
  return 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "eigen: %s\n", failure.what());
  return 1;
}
