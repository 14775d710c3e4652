// Ends a mapping twice and ignores the error. It knows nothing of the strict layer, which must make
// it fail when preloaded.
#define CL_HPP_TARGET_OPENCL_VERSION 300
#include <CL/opencl.hpp>

int main() {
  const cl::Context context{CL_DEVICE_TYPE_CPU};
  if (context() == nullptr) return 4;
  const cl::CommandQueue queue{context};
  const cl::Buffer buffer{context, CL_MEM_READ_WRITE, 16};
  void* const address = queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ, 0, 16);
  queue.enqueueUnmapMemObject(buffer, address);
  queue.enqueueUnmapMemObject(buffer, address);
  queue.finish();
}
