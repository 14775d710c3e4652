#pragma once

#include <concepts>
#include <string>

#include <dlpack/dlpack.h>

#include <seam/memory/basic_policy.hpp>
#include <seam/memory/error.hpp>

namespace seam {

// Only declared, so that DLPack needs no vendor's headers, and no vendor's policy needs DLPack's.
struct cuda_api;
struct hip_api;
class cuda_managed_driver;

namespace detail {

class cuda_pinned_driver;

template <class D, class Api>
concept runs_on = std::same_as<typename D::api, Api>;

template <class D>
concept names_dlpack_device = requires(const D& device) {
  { device.dlpack_device() } -> std::same_as<DLDevice>;
};

}  // namespace detail

/// A policy whose memory DLPack can describe: `host`, one of CUDA or HIP, an adaptor over one of
/// those, or one whose driver has `DLDevice dlpack_device() const`.
template <class B>
concept dlpack_backend =
    pointer_backend<B> && (detail::names_dlpack_device<detail::root_driver_of<B>> ||
                           driver_traits<detail::root_driver_of<B>>::transparent ||
                           detail::runs_on<detail::root_driver_of<B>, cuda_api> ||
                           detail::runs_on<detail::root_driver_of<B>, hip_api>);

/// Where the policy's buffers lie, in DLPack's terms.
///
/// | Policy | Device type |
/// |---|---|
/// | `host` | `kDLCPU` |
/// | `cuda_device`, `cuda_gdr` | `kDLCUDA` |
/// | `cuda_pinned` | `kDLCUDAHost` |
/// | `cuda_managed` | `kDLCUDAManaged` |
/// | `hip_unified` | `kDLROCM`, or `kDLCUDA` on HIP's NVIDIA platform |
///
/// OpenCL's policies have none, because a DLPack device cannot name an OpenCL context.
template <dlpack_backend B>
[[nodiscard]] DLDevice dlpack_device(const B& policy) {
  using root = detail::root_driver_of<B>;
  [[maybe_unused]] const root& device = detail::root_driver(policy);
  if constexpr (detail::names_dlpack_device<root>) {
    return device.dlpack_device();
  } else if constexpr (driver_traits<root>::transparent) {
    return {kDLCPU, 0};
  } else if constexpr (std::same_as<root, detail::cuda_pinned_driver>) {
    return {kDLCUDAHost, 0};
  } else if constexpr (std::same_as<root, cuda_managed_driver>) {
    return {kDLCUDAManaged, 0};
  } else if constexpr (detail::runs_on<root, cuda_api>) {
    return {kDLCUDA, device.place().device};
  } else {
#if defined(__HIP_PLATFORM_NVIDIA__)
    return {kDLCUDA, device.place().device};
#else
    return {kDLROCM, device.place().device};
#endif
  }
}

namespace detail {

/// For a driver that is given another stream, and has no `fork` and `join`.
template <driver D>
void refuse_unless_synchronous() {
  if constexpr (!driver_traits<D>::synchronous) {
    throw unsupported{
        "this policy cannot order its queue with a producer's or a consumer's stream; give its "
        "driver fork and join, or name no stream and wait for that work yourself"};
  }
}

/// Whether a policy on `own` can work on memory of `other` in place.
inline bool can_import(DLDevice own, DLDevice other) noexcept {
  const DLDeviceType kind = other.device_type;
  if (own.device_type == kDLCPU)
    return kind == kDLCPU || kind == kDLCUDAHost || kind == kDLROCMHost;
  if (own.device_type == kDLCUDA && kind == kDLCUDAManaged) return true;
  return own.device_type == kind && own.device_id == other.device_id;
}

inline std::string dlpack_name(DLDevice device) {
  const std::string ordinal = std::to_string(device.device_id);
  switch (device.device_type) {
    case kDLCPU:
      return "the CPU";
    case kDLCUDA:
      return "CUDA device " + ordinal;
    case kDLCUDAHost:
      return "CUDA's pinned memory";
    case kDLCUDAManaged:
      return "CUDA's managed memory";
    case kDLROCM:
      return "ROCm device " + ordinal;
    case kDLROCMHost:
      return "ROCm's pinned memory";
    default:
      return "device " + ordinal + " of DLDeviceType " +
             std::to_string(static_cast<int>(device.device_type));
  }
}

}  // namespace detail
}  // namespace seam
