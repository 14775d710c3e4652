#pragma once

/// @file
/// `export_ipc` and `import_ipc` for the CUDA policies.

#include <bit>
#include <cstddef>
#include <span>

#include <cuda_runtime_api.h>

#include <seam/cuda/cuda_api.hpp>
#include <seam/runtime/ipc.hpp>

namespace seam::detail {

template <>
struct ipc_calls<cuda_api> {
  static constexpr const char* name = "CUDA";
  static constexpr ipc_format format{"seam 1 CUDA"};
  static constexpr const char* remedy = "copy it into a buffer that cuda_device allocated";

  static bool refuses_memory(long code) noexcept {
    return code == cudaErrorInvalidValue || code == cudaErrorNotSupported;
  }

  static std::span<std::byte> allocation_of(std::byte* address) {
    CUdeviceptr base = 0;
    std::size_t bytes = 0;
    context_calls::get().address_range(&base, &bytes, address_of(address));
    return {reinterpret_cast<std::byte*>(base), bytes};
  }

  static ipc_token export_memory(std::byte* base) {
    cudaIpcMemHandle_t handle{};
    check_cuda(cudaIpcGetMemHandle(&handle, base), "cudaIpcGetMemHandle");
    return std::bit_cast<ipc_token>(handle);
  }

  static std::byte* open_memory(const ipc_token& token) {
    void* base = nullptr;
    check_cuda(cudaIpcOpenMemHandle(&base, std::bit_cast<cudaIpcMemHandle_t>(token),
                                    cudaIpcMemLazyEnablePeerAccess),
               "cudaIpcOpenMemHandle");
    return static_cast<std::byte*>(base);
  }

  static void close_memory(std::byte* base) {
    check_cuda(cudaIpcCloseMemHandle(base), "cudaIpcCloseMemHandle");
  }

  static cudaEvent_t create_event() {
    cudaEvent_t made = nullptr;
    check_cuda(cudaEventCreateWithFlags(&made, cudaEventDisableTiming | cudaEventInterprocess),
               "cudaEventCreateWithFlags");
    return made;
  }

  static ipc_token export_event(cudaEvent_t event) {
    cudaIpcEventHandle_t handle{};
    check_cuda(cudaIpcGetEventHandle(&handle, event), "cudaIpcGetEventHandle");
    return std::bit_cast<ipc_token>(handle);
  }

  static cudaEvent_t open_event(const ipc_token& token) {
    cudaEvent_t opened = nullptr;
    check_cuda(cudaIpcOpenEventHandle(&opened, std::bit_cast<cudaIpcEventHandle_t>(token)),
               "cudaIpcOpenEventHandle");
    return opened;
  }
};

}  // namespace seam::detail
