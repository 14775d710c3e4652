#pragma once

#include <cstddef>

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <seam/cuda/detail/block_kernel_ptx.hpp>
#include <seam/cuda/detail/check.hpp>
#include <seam/cuda/detail/context_scope.hpp>

namespace seam::detail {

/// How CUDA runs the kernel that copies scattered blocks: see `block_kernel_calls`.
class cuda_kernel_calls {
 public:
  using module_type = CUmodule;
  using function = CUfunction;

  static constexpr const char* load_failure =
      "the driver could not load the copy kernel; check that its PTX compiler is installed, and "
      "that CUDA_DISABLE_PTX_JIT is not set";

  static CUmodule load() {
    CUmodule loaded = nullptr;
    driver().load(&loaded, block_kernel_ptx);
    return loaded;
  }

  /// This also loads the kernel's code, which CUDA would otherwise put off until its first launch.
  static CUfunction find(CUmodule loaded, const char* name) {
    CUfunction found = nullptr;
    driver().find(&found, loaded, name);
    return found;
  }

  static void unload(CUmodule loaded) { driver().unload(loaded); }

  static void launch(CUfunction kernel, unsigned groups, unsigned threads, void* argument,
                     cudaStream_t queue) {
    // Under `--default-stream per-thread`, null would mean the calling thread's stream.
    driver().launch(kernel, groups, 1, 1, threads, 1, 1, 0,
                    queue != nullptr ? queue : cudaStreamLegacy, &argument, nullptr);
  }

  static std::byte* kernel_address(std::byte* address, int device) {
    cudaPointerAttributes found{};
    check_cuda(cudaPointerGetAttributes(&found, address), "cudaPointerGetAttributes");
    if (found.type == cudaMemoryTypeUnregistered) return nullptr;
    if (found.type == cudaMemoryTypeDevice && found.device != device) return nullptr;
    return static_cast<std::byte*>(found.devicePointer);
  }

 private:
  struct functions {
    driver_function<CUmodule*, const void*> load{"cuModuleLoadData"};
    driver_function<CUfunction*, CUmodule, const char*> find{"cuModuleGetFunction"};
    driver_function<CUmodule> unload{"cuModuleUnload"};
    driver_function<CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                    unsigned, CUstream, void**, void**>
        launch{"cuLaunchKernel"};
  };

  static const functions& driver() {
    static const functions found;
    return found;
  }
};

}  // namespace seam::detail
