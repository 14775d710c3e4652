#pragma once

#include <cstddef>
#include <memory>

#include <cuda_runtime_api.h>

#include <seam/channel/detail/release_hold.hpp>
#include <seam/core/driver.hpp>
#include <seam/cuda/cuda_api.hpp>
#include <seam/cuda/detail/check.hpp>
#include <seam/cuda/detail/vulkan_memory.hpp>
#include <seam/platform/files.hpp>
#include <seam/platform/streaming_copy.hpp>
#include <seam/runtime/api_handle.hpp>
#include <seam/runtime/detail/replica.hpp>

namespace seam::detail {

/// GPU memory that Vulkan allocated and mapped for the CPU, and that CUDA imported for kernels.
/// Offsets count from `host()`.
class gdr_block {
 public:
  gdr_block(const vulkan_heap& heap, const cuda_place& place, const allocation_request& request)
      : vulkan_{heap, padded_size(request)}, bytes_{request.bytes} {
    const context_scope inside{place};
    import_ = {place, import()};
    cudaExternalMemoryBufferDesc whole{};
    whole.size = vulkan_.size();
    void* address = nullptr;
    check_cuda(cudaExternalMemoryGetMappedBuffer(&address, import_.get(), &whole),
               "cudaExternalMemoryGetMappedBuffer", bytes_);
    mapped_ = {place, static_cast<std::byte*>(address)};
    skip_ = static_cast<std::size_t>(aligned_up(mapped_.get(), request.alignment) - mapped_.get());
  }

  /// Freeing a block waits for the device, and its three parts must be held back together.
  [[nodiscard]] static std::shared_ptr<const gdr_block> make(const vulkan_heap& heap,
                                                             const cuda_place& place,
                                                             const allocation_request& request) {
    return {new gdr_block{heap, place, request},
            [](const gdr_block* block) { release_or_hold([block] { delete block; }); }};
  }

  [[nodiscard]] std::byte* host() const noexcept { return vulkan_.host() + skip_; }
  [[nodiscard]] std::byte* device() const noexcept { return mapped_.get() + skip_; }
  [[nodiscard]] std::size_t size() const noexcept { return bytes_; }
  [[nodiscard]] const vulkan_heap& heap() const noexcept { return vulkan_.heap(); }

  [[nodiscard]] bool starts_atom(std::size_t offset) const noexcept {
    return heap().coherent || offset % heap().atom == 0;
  }

  /// Whether a range can be flushed without touching a byte that somebody else may hold.
  [[nodiscard]] bool owns_atoms(std::size_t offset, std::size_t bytes) const noexcept {
    return starts_atom(offset) && (offset + bytes == bytes_ || starts_atom(offset + bytes));
  }

  void flush(std::size_t offset, std::size_t bytes) const { vulkan_.flush(skip_ + offset, bytes); }
  void invalidate(std::size_t offset, std::size_t bytes) const {
    vulkan_.invalidate(skip_ + offset, bytes);
  }

  void store(std::size_t offset, const std::byte* from, std::size_t bytes) const {
    streaming_store_unfenced(host() + offset, from, bytes);
    flush(offset, bytes);
  }

  void load(std::byte* to, std::size_t offset, std::size_t bytes) const {
    invalidate(offset, bytes);
    streaming_load(to, host() + offset, bytes);
  }

  /// The bus lets no read overtake an earlier write.
  void await_stores() const noexcept {
    full_fence();
    [[maybe_unused]] const auto answer = *reinterpret_cast<const volatile unsigned char*>(host());
    full_fence();
  }

 private:
  static void destroy_import(cudaExternalMemory_t memory) {
    check_cuda(cudaDestroyExternalMemory(memory), "cudaDestroyExternalMemory");
  }

  [[nodiscard]] cudaExternalMemory_t import() const {
    cudaExternalMemoryHandleDesc exported{};
    exported.type = cudaExternalMemoryHandleTypeOpaqueFd;
    exported.size = vulkan_.size();
    exported.flags = heap().dedicated ? cudaExternalMemoryDedicated : 0;
    exported.handle.fd = vulkan_.export_file();
    cudaExternalMemory_t made = nullptr;
    const cudaError_t code = cudaImportExternalMemory(&made, &exported);
    // On success the descriptor is CUDA's.
    if (code != cudaSuccess) close_descriptor(exported.handle.fd);
    check_cuda(code, "cudaImportExternalMemory", bytes_);
    return made;
  }

  // Released from the bottom up, which is the order that CUDA demands.
  vulkan_memory vulkan_;
  api_handle<cuda_api, cudaExternalMemory_t, &destroy_import> import_;
  api_handle<cuda_api, std::byte*, &cuda_api::free_device> mapped_;
  std::size_t bytes_;
  std::size_t skip_ = 0;  // A multiple of 256, and so of any atom.
};

}  // namespace seam::detail
