// Leaves memory of every storage duration, with work pending, for exit to destroy.
#if defined(SEAM_WITH_OPENCL)
#include "support/opencl_device.hpp"
#elif defined(SEAM_WITH_CUDA) || defined(SEAM_WITH_STANDIN_VULKAN)
#include <seam/cuda.hpp>
#elif defined(SEAM_WITH_HIP) || defined(SEAM_WITH_STANDIN_HIP)
#include <seam/hip.hpp>
#endif
#include <seam/seam.hpp>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <thread>
#include <vector>

namespace seam::test::at_exit {

// Made before any runtime starts, and so destroyed after each has run its own exit handlers.
std::vector<std::shared_ptr<void>> earliest;

template <backend B>
void leave_behind(const B& policy) {
  const auto kept = std::make_shared<buffer<int, B>>(1000, policy);
  seam::fill(*kept, 1);
  earliest.push_back(kept);
  earliest.push_back(std::make_shared<vector<int, B>>(1000, policy));

  static vector<int, B> of_process(1000, policy);
  seam::copy(*kept, of_process);
  seam::fill(*kept, 2);
  const auto use_thread_local = [&] {
    thread_local vector<int, B> of_thread(policy);
    of_thread.assign(of_process.begin(), of_process.end());
    if (lend(of_thread, read_write).size() != 1000 || of_thread.back() != 1) std::abort();
  };
  std::thread{use_thread_local}.join();
  use_thread_local();
  seam::fill(*kept, 3);
}

template <backend B>
void leave_behind_with_pool(const B& policy) {
  static const pool<B> pooled{policy};
  leave_behind(policy);
  leave_behind(pooled);
}

void run() {
#if defined(SEAM_WITH_OPENCL)
  const cl::Device device = opencl_device();
  const cl::CommandQueue queue{cl::Context{device}, device};
  leave_behind_with_pool(cl_buffer{queue});
  leave_behind_with_pool(cl_svm<>{queue});
#elif defined(SEAM_WITH_CUDA) || defined(SEAM_WITH_STANDIN_VULKAN)
  leave_behind_with_pool(cuda_device::on_device(0));
#if __has_include(<vulkan/vulkan_core.h>)
  leave_behind_with_pool(cuda_gdr::on_device(0));
#endif
#elif defined(SEAM_WITH_HIP) || defined(SEAM_WITH_STANDIN_HIP)
  leave_behind_with_pool(hip_unified::on_device(0));
#else
  leave_behind_with_pool(host{});
#endif
}

}  // namespace seam::test::at_exit

int main() try {
  seam::set_error_handler([](const std::exception& failure) noexcept {
    std::fprintf(stderr, "reported: %s\n", failure.what());
    std::_Exit(1);
  });
  seam::test::at_exit::run();
} catch (const seam::unsupported& lack) {
  std::fprintf(stderr, "skipped: %s\n", lack.what());
  return 4;
}
