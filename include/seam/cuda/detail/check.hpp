#pragma once

#include <cstddef>
#include <string>

#include <cuda_runtime_api.h>

#include <seam/memory/error.hpp>
#include <seam/runtime/detail/refusals.hpp>

namespace seam::detail {

[[noreturn]] inline void throw_cuda_error(cudaError_t code, const char* call, std::size_t bytes) {
  // The exception carries the failure: the user's next launch check must not find it as well.
  static_cast<void>(cudaGetLastError());
  const char* const name = cudaGetErrorName(code);
  const std::string text = cudaGetErrorString(code);
  switch (code) {
    case cudaErrorMemoryAllocation:
      throw out_of_memory{std::string{call} + " ran out of memory" +
                          (bytes != 0 ? " for " + std::to_string(bytes) + " bytes" : "") +
                          "; free or trim other allocations, or work in tiles"};
    case cudaErrorNoDevice:
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
    case cudaErrorSystemDriverMismatch:
      throw unsupported{call, code, name,
                        "no usable NVIDIA GPU and driver; check that nvidia-smi lists one and "
                        "that CUDA_VISIBLE_DEVICES does not hide it, or use another policy"};
    case cudaErrorNotSupported:
      throw unsupported{call, code, name, text + "; update the driver, or use another policy"};
    case cudaErrorIllegalAddress:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorLaunchFailure:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
      throw error{
          call, code, name,
          text + "; a kernel faulted and the context is lost, find it with compute-sanitizer"};
    case cudaErrorStreamCaptureImplicit:
    case cudaErrorStreamCaptureInvalidated:
      throw error{call, code, name, text + "; " + spoiled_capture_advice};
    default:
      throw error{call, code, name, text + "; check that the stream and its context still exist"};
  }
}

/// `bytes` is the size asked for, if `call` allocates.
inline void check_cuda(cudaError_t code, const char* call, std::size_t bytes = 0) {
  if (code != cudaSuccess) throw_cuda_error(code, call, bytes);
}

}  // namespace seam::detail
