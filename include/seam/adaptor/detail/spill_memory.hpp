#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include <seam/memory/basic_policy.hpp>
#include <seam/memory/detail/heap_storage.hpp>
#include <seam/transfer/default_engine.hpp>
#include <seam/transfer/pending_copies.hpp>

namespace seam::detail {

/// The host memory that one `spilling` policy has taken.
struct spill_memory_use {
  /// Counts a part of a file for the mapped route, if there is room. Files are pinned in whole
  /// segments, so this stops well before the route would have to unpin some.
  [[nodiscard]] bool add_mapped(std::size_t part) noexcept {
    if (mapped_bytes + part > pinned_limit / 2) return false;
    mapped_bytes += part;
    return true;
  }

  std::size_t pinned_limit = 0;
  std::atomic<std::size_t> bytes{0};
  std::atomic<std::size_t> pinned_bytes{0};
  std::atomic<std::size_t> mapped_bytes{0};
};

/// Host memory for the contents of one buffer. It is pinned while the limit allows that, and the
/// upstream's engine has a use for pinned memory.
class spill_memory {
 public:
  /// Calls for one `use` must not overlap.
  /// @throws out_of_memory
  template <backend B>
  spill_memory(const allocation_request& request, const B& upstream, spill_memory_use& use)
      : use_{use}, storage_{try_to_pin(request, upstream)}, pinned_{storage_ != nullptr} {
    const std::size_t alignment = std::max<std::size_t>(request.alignment, 64);
    if (!pinned_) storage_ = {allocate_on_heap(request.bytes, alignment), free_on_heap{alignment}};
    bytes_ = {storage_.get(), request.bytes};
    use.bytes += request.bytes;
    if (pinned_) use.pinned_bytes += request.bytes;
  }

  spill_memory(const spill_memory&) = delete;
  spill_memory& operator=(const spill_memory&) = delete;

  ~spill_memory() {
    forget_copies(bytes_);
    use_.bytes -= bytes_.size();
    if (pinned_) use_.pinned_bytes -= bytes_.size();
  }

  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return bytes_; }

 private:
  template <backend B>
  std::shared_ptr<std::byte> try_to_pin([[maybe_unused]] const allocation_request& request,
                                        [[maybe_unused]] const B& upstream) const {
    // Pinning takes a driver call and whole pages, which a small buffer's copies never repay.
    constexpr std::size_t smallest = std::size_t{64} << 10U;
    constexpr std::size_t pinned_alignment = 256;
    if constexpr (requires { default_engine(upstream).allocate_pinned(smallest); }) {
      if (request.bytes < smallest || request.alignment > pinned_alignment ||
          request.bytes > use_.pinned_limit - use_.pinned_bytes) {
        return nullptr;
      }
      try {
        return default_engine(upstream).allocate_pinned(request.bytes);
      } catch (const out_of_memory&) {
        return nullptr;  // The statistics show that it is not pinned.
      }
    } else {
      return nullptr;
    }
  }

  spill_memory_use& use_;
  std::shared_ptr<std::byte> storage_;
  bool pinned_;
  std::span<std::byte> bytes_;
};

}  // namespace seam::detail
