#pragma once

// hip_unified's surroundings: a kernel compiled at run time, or host functions on the stand-in.
#include <cstddef>
#include <string>

#include <seam/hip.hpp>

#include "support/stream_rig.hpp"

#ifdef SEAM_WITH_STANDIN_HIP
#include "standin/control.hpp"
#endif

namespace seam::test {

/// HIP 5.2 declares `hipLaunchHostFunc` but does not have it.
inline constexpr auto launch_hip_host_function = []<class Run>(hipStream_t stream, Run,
                                                               void* work) {
  return hipStreamAddCallback(
      stream, [](hipStream_t, hipError_t, void* erased) { Run{}(erased); }, work, 0);
};

#ifdef SEAM_WITH_STANDIN_HIP

inline void launch_hip_add(hipStream_t stream, int* to, const int* from, std::size_t count,
                           int amount) {
  const auto kernel = [=] {
    for (std::size_t i = 0; i < count; ++i) to[i] = from[i] + amount;
  };
  hipStreamCaptureStatus capture{};
  static_cast<void>(hipStreamIsCapturing(stream, &capture));
  if (capture != hipStreamCaptureStatusNone)
    return launch_in_graph(hipLaunchHostFunc, stream, kernel);
  launch_on_host(hipLaunchHostFunc, stream, kernel);
}

struct hip_machine : standin::scoped_machine {
  explicit hip_machine(bool apu) : scoped_machine{{.integrated = apu, .pageable_access = apu}} {}
};

#else

inline void launch_hip_add(hipStream_t stream, int* to, const int* from, std::size_t count,
                           int amount) {
  detail::check_hip(hipSetDevice(0), "hipSetDevice");
  static const hipFunction_t kernel = [] {
    const std::string code = detail::compile_hip(R"(
      extern "C" __global__ void add(int* to, const int* from, unsigned long count, int amount) {
        const unsigned long i = blockIdx.x * 256UL + threadIdx.x;
        if (i < count) to[i] = from[i] + amount;
      })");
    hipModule_t loaded = nullptr;
    hipFunction_t found = nullptr;
    detail::check_hip(hipModuleLoadData(&loaded, code.data()), "hipModuleLoadData");
    detail::check_hip(hipModuleGetFunction(&found, loaded, "add"), "hipModuleGetFunction");
    return found;
  }();
  void* arguments[] = {&to, &from, &count, &amount};
  const auto blocks = static_cast<unsigned>(count / 256 + 1);
  detail::check_hip(
      hipModuleLaunchKernel(kernel, blocks, 1, 1, 256, 1, 1, 0, stream, arguments, nullptr),
      "hipModuleLaunchKernel");
}

struct hip_machine {
  explicit hip_machine(bool /*apu*/) {}
};

#endif

struct hip_rig : hip_machine {
  hip_rig() : hip_rig{zero_copy::off} {}

  explicit hip_rig(zero_copy sharing, bool kernels = false)
      : hip_machine{sharing == zero_copy::require},
        policy{open_or_skip<hip_unified>(
            sharing == zero_copy::require ? "hip_zero_copy" : "hip_unified",
            {.sharing = sharing, .always_use_kernels = kernels})} {}

  template <class To, class From>
  void add(const To& to, const From& from, int amount) const {
    add_on(policy.queue(), to, from, amount);
  }

  template <class To, class From>
  static void add_on(hipStream_t stream, const To& to, const From& from, int amount) {
    launch_hip_add(stream, to.data(), from.data(), to.size(), amount);
  }

  static auto hold_on(hipStream_t stream) { return hold_stream(launch_hip_host_function, stream); }
  [[nodiscard]] auto hold() const { return hold_on(policy.queue()); }

  hip_unified policy;
};

struct hip_kernels_rig : hip_rig {
  hip_kernels_rig() : hip_rig{zero_copy::off, true} {}
};

struct hip_zero_copy_rig : hip_rig {
  hip_zero_copy_rig() : hip_rig{zero_copy::require} {}
};

}  // namespace seam::test
