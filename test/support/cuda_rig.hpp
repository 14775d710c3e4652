#pragma once

// The CUDA policies' surroundings: real kernels under nvcc, host functions on the stand-in.
#include <cstddef>

#include <seam/cuda.hpp>

#include "support/stream_rig.hpp"

#ifdef SEAM_WITH_STANDIN_CUDA
#include "standin/control.hpp"
#endif

namespace seam::test {

#ifdef SEAM_WITH_STANDIN_CUDA

/// Enqueues `to[i] = from[i] + amount`.
template <class T>
void launch_add(cudaStream_t stream, T* to, const T* from, std::size_t count, int amount) {
  const auto kernel = [=] {
    for (std::size_t i = 0; i < count; ++i) to[i] = static_cast<T>(from[i] + amount);
  };
  cudaStreamCaptureStatus capture{};
  static_cast<void>(cudaStreamIsCapturing(stream, &capture));
  if (capture != cudaStreamCaptureStatusNone)
    return launch_in_graph(cudaLaunchHostFunc, stream, kernel);
  launch_on_host(cudaLaunchHostFunc, stream, kernel);
}

/// The stand-in's memory can really be non-coherent; a card's can only be treated so.
struct cuda_machine : standin::scoped_machine {
  explicit cuda_machine(bool coherent = true)
      : scoped_machine{{.atom = 256, .coherent = coherent, .mappable_bytes = 256 << 20}} {}
};

#else

template <class T>
__global__ void add_kernel(device_view<T> to, device_view<const T> from, int amount) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < to.size()) to[i] = static_cast<T>(from[i] + amount);
}

template <class T>
void launch_add(cudaStream_t stream, T* to, const T* from, std::size_t count, int amount) {
  add_kernel<T><<<static_cast<unsigned>(count / 256 + 1), 256, 0, stream>>>({to, count},
                                                                            {from, count}, amount);
  detail::check_cuda(cudaGetLastError(), "add_kernel");
}

struct cuda_machine {
  explicit cuda_machine(bool /*coherent*/ = true) {}
};

#endif

template <class Policy>
struct cuda_rig_of : cuda_machine {
  Policy policy;

  template <class To, class From>
  void add(const To& to, const From& from, int amount) const {
    add_on(policy.queue(), to, from, amount);
  }

  template <class To, class From>
  static void add_on(cudaStream_t stream, const To& to, const From& from, int amount) {
    launch_add<int>(stream, to.data(), from.data(), to.size(), amount);
  }

  static auto hold_on(cudaStream_t stream) { return hold_stream(cudaLaunchHostFunc, stream); }
  [[nodiscard]] auto hold() const { return hold_on(policy.queue()); }

 protected:
  template <class Open>
  cuda_rig_of(bool coherent, Open open) : cuda_machine{coherent}, policy{open()} {}
};

struct cuda_device_rig : cuda_rig_of<cuda_device> {
  cuda_device_rig() : cuda_rig_of{true, [] { return open_or_skip<cuda_device>("cuda_device"); }} {}
};

struct cuda_managed_rig : cuda_rig_of<cuda_managed> {
  cuda_managed_rig()
      : cuda_rig_of{true, [] { return open_or_skip<cuda_managed>("cuda_managed"); }} {}
};

struct cuda_pinned_rig : cuda_rig_of<cuda_pinned> {
  cuda_pinned_rig() : cuda_rig_of{true, [] { return open_or_skip<cuda_pinned>("cuda_pinned"); }} {}
};

#if defined(SEAM_WITH_VULKAN) || defined(SEAM_WITH_STANDIN_VULKAN)

inline cuda_gdr open_gdr(bool coherent, gdr_options options) {
#ifndef SEAM_WITH_STANDIN_CUDA
  static const auto keeps_vulkan_open = open_or_skip<cuda_gdr>("cuda_gdr");
#endif
  if (!coherent) options.coherence = gdr_coherence::force_non_coherent;
  return open_or_skip<cuda_gdr>("cuda_gdr", options);
}

/// The limits are small, so that a test meets both the CPU's copies and the copy engines'.
struct cuda_gdr_rig : cuda_rig_of<cuda_gdr> {
  explicit cuda_gdr_rig(bool coherent = true, gdr_elements elements = gdr_elements::host)
      : cuda_rig_of{coherent, [=] {
                      return open_gdr(coherent,
                                      {.elements = elements, .limits = gdr_limits{400, 2048}});
                    }} {}
};

#endif

}  // namespace seam::test
