#pragma once

/// @file
/// `export_ipc` and `import_ipc` for `hip_unified`.

#include <bit>
#include <cstddef>
#include <span>

#include <hip/hip_runtime_api.h>

#include <seam/hip/hip_api.hpp>
#include <seam/runtime/ipc.hpp>

namespace seam::detail {

/// It has no events, because ROCm's cannot be relied on between processes: 5.6 to 6.3 never signal
/// one, and later versions wait on the wrong address once it has been recorded 32 times.
template <>
struct ipc_calls<hip_api> {
  static constexpr const char* name = "HIP";
  static constexpr ipc_format format{"seam 2 HIP"};
  static constexpr const char* remedy =
      "copy it into a buffer that hip_unified allocated in replicated mode";

  static bool refuses_memory(long code) noexcept {
    return code == hipErrorInvalidValue || code == hipErrorNotSupported;
  }

  static std::span<std::byte> allocation_of(std::byte* address) {
    hipDeviceptr_t base{};
    std::size_t bytes = 0;
    check_hip(hipMemGetAddressRange(&base, &bytes, reinterpret_cast<hipDeviceptr_t>(address)),
              "hipMemGetAddressRange");
    return {reinterpret_cast<std::byte*>(base), bytes};
  }

  static ipc_token export_memory(std::byte* base) {
    hipIpcMemHandle_t handle{};
    check_hip(hipIpcGetMemHandle(&handle, base), "hipIpcGetMemHandle");
    return std::bit_cast<ipc_token>(handle);
  }

  static std::byte* open_memory(const ipc_token& token) {
    void* base = nullptr;
    check_hip(hipIpcOpenMemHandle(&base, std::bit_cast<hipIpcMemHandle_t>(token),
                                  hipIpcMemLazyEnablePeerAccess),
              "hipIpcOpenMemHandle");
    return static_cast<std::byte*>(base);
  }

  static void close_memory(std::byte* base) {
    check_hip(hipIpcCloseMemHandle(base), "hipIpcCloseMemHandle");
  }
};

}  // namespace seam::detail
