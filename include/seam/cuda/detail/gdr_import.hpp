#pragma once

#include <cstddef>

#include <cuda_runtime_api.h>

#include <seam/cuda/cuda_api.hpp>
#include <seam/cuda/detail/check.hpp>
#include <seam/cuda/detail/vulkan_memory.hpp>
#include <seam/platform/files.hpp>
#include <seam/runtime/detail/api_handle.hpp>

namespace seam::detail {

/// GPU memory that Vulkan allocated and mapped for the CPU, and that CUDA imported for kernels.
/// Freeing it waits for the device.
class gdr_import {
 public:
  gdr_import(const vulkan_heap& heap, const cuda_place& place, std::size_t bytes)
      : vulkan_{heap, bytes} {
    const context_scope inside{place};
    import_ = {place, import()};
    cudaExternalMemoryBufferDesc whole{};
    whole.size = vulkan_.size();
    void* address = nullptr;
    check_cuda(cudaExternalMemoryGetMappedBuffer(&address, import_.get(), &whole),
               "cudaExternalMemoryGetMappedBuffer", bytes);
    mapped_ = {place, static_cast<std::byte*>(address)};
  }

  [[nodiscard]] const vulkan_memory& vulkan() const noexcept { return vulkan_; }
  [[nodiscard]] std::byte* device() const noexcept { return mapped_.get(); }

 private:
  static void destroy_import(cudaExternalMemory_t memory) {
    check_cuda(cudaDestroyExternalMemory(memory), "cudaDestroyExternalMemory");
  }

  [[nodiscard]] cudaExternalMemory_t import() const {
    cudaExternalMemoryHandleDesc exported{};
    exported.type = cudaExternalMemoryHandleTypeOpaqueFd;
    exported.size = vulkan_.size();
    exported.flags = vulkan_.heap().dedicated ? cudaExternalMemoryDedicated : 0;
    exported.handle.fd = vulkan_.export_file();
    cudaExternalMemory_t made = nullptr;
    const cudaError_t code = cudaImportExternalMemory(&made, &exported);
    // On success the descriptor is CUDA's.
    if (code != cudaSuccess) close_descriptor(exported.handle.fd);
    check_cuda(code, "cudaImportExternalMemory", vulkan_.size());
    return made;
  }

  // Released from the bottom up, which is the order that CUDA demands.
  vulkan_memory vulkan_;
  api_handle<cuda_api, cudaExternalMemory_t, &destroy_import> import_;
  api_handle<cuda_api, std::byte*, &cuda_api::free_device> mapped_;
};

}  // namespace seam::detail
