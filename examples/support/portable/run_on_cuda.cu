#include "support/portable/cuda.hpp"
#include "support/portable/run.hpp"

#include "job.hpp"

void seam::examples::run_on_cuda(job& work, std::string_view name) {
  if (name == "cuda_device")
    return open_and_run(work, name, [] { return cuda_device::on_device(0); });
  if (name == "cuda_pinned")
    return open_and_run(work, name, [] { return cuda_pinned::on_device(0); });
#if __has_include(<vulkan/vulkan_core.h>)
  open_and_run(work, name, [] { return cuda_gdr::on_device(0); });
#else
  throw cannot_open{"cuda_gdr is not usable: install libvulkan-dev and build again"};
#endif
}
