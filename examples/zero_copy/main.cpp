#define CL_HPP_ENABLE_EXCEPTIONS
#include <seam/opencl.hpp>

#include <cstdio>
#include <span>

int main() try {
  const cl::Context context{CL_DEVICE_TYPE_DEFAULT};
  const cl::CommandQueue queue{context};
  const cl::Program program{
      context, "kernel void f(global int* data) { int i = get_global_id(0); data[i] = i + 42; }"};
  program.build();
  const cl::Kernel kernel{program, "f"};
  const auto run = [&](auto& data) {
    const auto device = seam::lend(data, seam::overwrite);
    seam::set_arg(kernel, 0, device);
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange{device.size()});
  };
  const auto check = [](const char* name, std::span<const int> data) {
    int right = 0;
    for (int expected = 42; const int value : data) right += value == expected++ ? 1 : 0;
    std::printf("%s: %d of %zu right\n", name, right, data.size());
    return right == 1024;
  };

  const seam::cl_buffer policy{queue, CL_MEM_ALLOC_HOST_PTR};

  seam::buffer<int, seam::cl_buffer> buffer{1024, policy};
  run(buffer);
  const bool buffer_right = check("buffer", buffer.map(seam::read_only));  // Waits for the kernel.

  std::vector<int, seam::allocator<int, seam::cl_buffer>> vector(1024, policy);
  run(vector);  // The end of the loan waits for the kernel.
  return check("vector", vector) && buffer_right ? 0 : 1;
} catch (const cl::BuildError& failure) {
  for (const auto& [device, log] : failure.getBuildLog()) std::fputs(log.c_str(), stderr);
  return 1;
} catch (const cl::Error& failure) {
  std::fprintf(stderr, "zero_copy: %s failed with status %d\n", failure.what(), failure.err());
  return 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "zero_copy: %s\n", failure.what());
  return 1;
}
