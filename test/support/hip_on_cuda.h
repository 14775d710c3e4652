// HIP 5.2's NVIDIA platform was written against CUDA 11. Force-included ahead of everything else,
// this header stands in for what CUDA 12 and 13 removed or changed. Host compilers only.
#pragma once
#pragma GCC system_header

#include <cuda.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>

#include <hip/hip_version.h>

#if HIP_VERSION_MAJOR < 6 && CUDART_VERSION >= 12000
// Texture references are gone.
#define cudaBindTexture(...) cudaErrorNotSupported
#define cudaBindTexture2D(...) cudaErrorNotSupported
#define cudaGetTextureAlignmentOffset(...) cudaErrorNotSupported
#endif

#if HIP_VERSION_MAJOR < 6 && CUDART_VERSION >= 13000
namespace seam::test {

/// CUDA 13 takes a location where it took an ordinal, negative for the host.
inline cudaMemLocation location_of(int ordinal) {
  if (ordinal < 0) {
    return {cudaMemLocationTypeHost, 0};
  }
  return {cudaMemLocationTypeDevice, ordinal};
}

/// The device's properties, plus zeros for the removed ones that HIP copies out.
struct legacy_device_properties : cudaDeviceProp {
  int clockRate{};
  int computeMode{};
  int cooperativeMultiDeviceLaunch{};
  int kernelExecTimeoutEnabled{};
  int memoryClockRate{};
};

}  // namespace seam::test

// Each name is redirected only while HIP's header is read, so a test's own CUDA calls are
// untouched.
#pragma push_macro("cuCtxCreate")
#undef cuCtxCreate
#define cuCtxCreate(context, flags, device) cuCtxCreate_v4(context, nullptr, flags, device)
#define cudaMemAdvise(data, bytes, advice, ordinal) \
  cudaMemAdvise(data, bytes, advice, seam::test::location_of(ordinal))
#define cudaMemPrefetchAsync(data, bytes, ordinal, stream) \
  cudaMemPrefetchAsync(data, bytes, seam::test::location_of(ordinal), 0, stream)
#define cudaDeviceProp seam::test::legacy_device_properties
#define cudaDevAttrCooperativeMultiDeviceLaunch cudaDevAttrReserved96
#define cudaLaunchCooperativeKernelMultiDevice(...) cudaErrorNotSupported

#include <hip/hip_runtime_api.h>

#undef cudaDeviceProp
#undef cudaMemPrefetchAsync
#undef cudaMemAdvise
#pragma pop_macro("cuCtxCreate")
#endif
