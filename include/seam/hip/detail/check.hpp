#pragma once

#include <cstddef>
#include <string>

#include <hip/hip_runtime_api.h>

#include <seam/memory/error.hpp>
#include <seam/runtime/detail/refusals.hpp>

namespace seam::detail {

/// For a failure that has been dealt with, so that the user's next launch check does not find it.
inline void forget_hip_error() noexcept { static_cast<void>(hipGetLastError()); }

[[noreturn]] inline void throw_hip_error(hipError_t code, const char* call, std::size_t bytes) {
  forget_hip_error();
  if (code == hipErrorOutOfMemory) {
    throw out_of_memory{std::string{call} + " has no room" +
                        (bytes != 0 ? " for " + std::to_string(bytes) + " bytes" : "") +
                        "; free or trim other allocations, or work in tiles"};
  }
  if (code == hipErrorNoDevice || code == hipErrorInsufficientDriver) {
    throw unsupported{call, code, hipGetErrorName(code),
                      "HIP finds no GPU; check that rocminfo lists one, that you may open /dev/kfd "
                      "and that HIP_VISIBLE_DEVICES does not hide it, or use another policy"};
  }
  if (code == hipErrorStreamCaptureImplicit || code == hipErrorStreamCaptureInvalidated) {
    throw error{call, code, hipGetErrorName(code), spoiled_capture_advice};
  }
  throw error{call, code, hipGetErrorName(code),
              "check that the stream still exists and that no kernel has faulted; AMD_LOG_LEVEL=1 "
              "shows the runtime's own account"};
}

/// `bytes` is the size asked for, if `call` allocates.
inline void check_hip(hipError_t code, const char* call, std::size_t bytes = 0) {
  if (code != hipSuccess) throw_hip_error(code, call, bytes);
}

}  // namespace seam::detail
