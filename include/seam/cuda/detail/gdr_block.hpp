#pragma once

#include <cstddef>
#include <memory>

#include <seam/channel/detail/reusable.hpp>
#include <seam/cuda/cuda_api.hpp>
#include <seam/cuda/detail/gdr_import.hpp>
#include <seam/memory/driver.hpp>
#include <seam/platform/streaming_copy.hpp>
#include <seam/runtime/detail/replica.hpp>

namespace seam::detail {

/// The bytes of one request within a `gdr_import`. Offsets count from `host()`.
class gdr_block {
 public:
  gdr_block(const vulkan_heap& heap, const cuda_place& place, const allocation_request& request)
      : memory_{{place, heap.device.get(), heap.coherent},
                padded_size(request),
                [&](std::size_t size) { return std::make_unique<gdr_import>(heap, place, size); }},
        bytes_{request.bytes} {
    std::byte* const start = memory_.get()->device();
    skip_ = static_cast<std::size_t>(aligned_up(start, request.alignment) - start);
  }

  [[nodiscard]] static std::shared_ptr<const gdr_block> make(const vulkan_heap& heap,
                                                             const cuda_place& place,
                                                             const allocation_request& request) {
    return std::make_shared<const gdr_block>(heap, place, request);
  }

  [[nodiscard]] std::byte* host() const noexcept { return vulkan().host() + skip_; }
  [[nodiscard]] std::byte* device() const noexcept { return memory_.get()->device() + skip_; }
  [[nodiscard]] std::size_t size() const noexcept { return bytes_; }
  [[nodiscard]] const vulkan_heap& heap() const noexcept { return vulkan().heap(); }

  [[nodiscard]] bool starts_atom(std::size_t offset) const noexcept {
    return heap().coherent || offset % heap().atom == 0;
  }

  /// Whether a range can be flushed without touching a byte that somebody else may hold.
  [[nodiscard]] bool owns_atoms(std::size_t offset, std::size_t bytes) const noexcept {
    return starts_atom(offset) && (offset + bytes == bytes_ || starts_atom(offset + bytes));
  }

  void flush(std::size_t offset, std::size_t bytes) const { vulkan().flush(skip_ + offset, bytes); }
  void invalidate(std::size_t offset, std::size_t bytes) const {
    vulkan().invalidate(skip_ + offset, bytes);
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
  /// What two requests have in common if one's memory serves the other.
  struct origin {
    cuda_place place;
    const vulkan_device* device = nullptr;
    bool coherent = true;

    bool operator==(const origin&) const = default;
  };

  [[nodiscard]] const vulkan_memory& vulkan() const noexcept { return memory_.get()->vulkan(); }

  reusable<std::unique_ptr<gdr_import>, origin> memory_;
  std::size_t bytes_;
  std::size_t skip_ = 0;  // A multiple of 256, and so of any atom.
};

}  // namespace seam::detail
