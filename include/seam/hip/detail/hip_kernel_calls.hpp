#pragma once

#include <cstddef>
#include <string>

#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>

#include <seam/hip/detail/check.hpp>
#include <seam/hip/detail/compile.hpp>
#include <seam/runtime/detail/block_kernel_source.hpp>

namespace seam::detail {

/// How HIP runs the kernel that copies scattered blocks: see `block_kernel_calls`.
struct hip_kernel_calls {
  using module_type = hipModule_t;
  using function = hipFunction_t;

  static constexpr const char* load_failure =
      "the copy kernel could not be compiled and loaded; check that HIP's run-time compiler and "
      "device libraries are installed";

  static hipModule_t load() {
    const std::string code = compile_hip(block_kernel_source);
    hipModule_t loaded = nullptr;
    check_hip(hipModuleLoadData(&loaded, code.data()), "hipModuleLoadData");
    return loaded;
  }

  static hipFunction_t find(hipModule_t loaded, const char* name) {
    hipFunction_t found = nullptr;
    check_hip(hipModuleGetFunction(&found, loaded, name), "hipModuleGetFunction");
    return found;
  }

  static void unload(hipModule_t loaded) { check_hip(hipModuleUnload(loaded), "hipModuleUnload"); }

  static void launch(hipFunction_t kernel, unsigned groups, unsigned threads, void* argument,
                     hipStream_t queue) {
    check_hip(
        hipModuleLaunchKernel(kernel, groups, 1, 1, threads, 1, 1, 0, queue, &argument, nullptr),
        "hipModuleLaunchKernel");
  }

  /// Before HIP 6, an address that the runtime does not know is an error.
  static std::byte* kernel_address(std::byte* address, int device) {
    hipPointerAttribute_t found{};
    const hipError_t code = hipPointerGetAttributes(&found, address);
    if (code == hipErrorInvalidValue) {
      forget_hip_error();
      return nullptr;
    }
    check_hip(code, "hipPointerGetAttributes");
#if HIP_VERSION_MAJOR >= 6
    if (found.type == hipMemoryTypeUnregistered) return nullptr;
    const bool on_a_device = found.type == hipMemoryTypeDevice;
#else
    const bool on_a_device = found.memoryType == hipMemoryTypeDevice;
#endif
    if (on_a_device && found.device != device) return nullptr;
    return static_cast<std::byte*>(found.devicePointer);
  }
};

}  // namespace seam::detail
