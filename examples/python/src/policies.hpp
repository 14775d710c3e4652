#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include <seam/dlpack.hpp>

#if SEAM_WITH_CUDA
#include <seam/cuda/cuda_device.hpp>
#endif

// One policy for each device. It is opened once, because it keeps its threads and staging buffers.
namespace seam::python {

inline const host& open_host() {
  static const host policy;
  return policy;
}

inline std::function<void()> device_wait(const host& /*policy*/) {
  return [] {};
}

#if SEAM_WITH_CUDA

inline int current_gpu() { return cuda_api::current_place().device; }

inline const cuda_device& open_gpu(int ordinal) {
  static std::mutex mutex;
  static std::map<int, cuda_device> policies;
  const std::lock_guard lock{mutex};
  if (!policies.contains(ordinal)) policies.emplace(ordinal, cuda_device::on_device(ordinal));
  return policies.at(ordinal);
}

/// A function that waits for every stream of the policy's device.
inline std::function<void()> device_wait(const cuda_device& policy) {
  return [place = policy.driver().place()] {
    const cuda_api::scope inside{place};
    cuda_api::check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  };
}

#else

[[noreturn]] inline int current_gpu() {
  throw unsupported{
      "this module was built without CUDA; install the toolkit and build it again, "
      "or ask for device=\"cpu\""};
}

[[noreturn]] inline const host& open_gpu(int /*ordinal*/) { current_gpu(); }

#endif

/// Returns `work(policy)` for the policy of that device.
template <class Work>
auto with_policy(DLDevice device, Work work) {
  switch (device.device_type) {
    case kDLCPU:
    case kDLCUDAHost:
      return work(open_host());
    case kDLCUDA:
    case kDLCUDAManaged:
      return work(open_gpu(device.device_id));
    default:
      throw unsupported{"the device is of DLDeviceType " + std::to_string(device.device_type) +
                        ", but this module knows only the CPU and CUDA"};
  }
}

}  // namespace seam::python
