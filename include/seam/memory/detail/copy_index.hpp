#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include <seam/memory/detail/array_bytes.hpp>
#include <seam/memory/detail/range_tree.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

class copy_job;

/// The bytes that one end of a copy reads or writes. The gaps of a box count too.
struct byte_use {
  array_bytes bytes;
  bool written = false;
  const void* block = nullptr;  // The allocation, if the bytes are used on its device.
  copy_job* job = nullptr;      // While it is in the index.
  tree_links<byte_use> links{};

  // All arrays share one tree, so each gets a place of its own on the number line.
  [[nodiscard]] std::size_t begin() const noexcept { return place_of(bytes.begin); }
  [[nodiscard]] std::size_t end() const noexcept { return place_of(bytes.end); }
  [[nodiscard]] bool writes() const noexcept { return written; }

  /// Whether the order of one queue can put the two in order.
  [[nodiscard]] bool shares_queue_with(const byte_use& other) const noexcept {
    return block != nullptr && block == other.block;
  }

  [[nodiscard]] bool covers(const byte_use& other) const noexcept {
    return bytes.as_set().covers(other.bytes.as_set());
  }

 private:
  [[nodiscard]] std::size_t place_of(std::uint64_t byte) const noexcept {
    const std::uint64_t hash = (bytes.id.number + bytes.id.device) * 0x9E3779B97F4A7C15U;
    return static_cast<std::size_t>((hash >> 1U) + std::min<std::uint64_t>(byte, max_bytes));
  }
};

/// Finds the pending copies of some bytes, whether those lie on a device, in host memory, in a file
/// or behind a `box_source`. It allocates nothing, and has no lock.
class copy_index {
 public:
  /// Any thread may ask this at any time.
  [[nodiscard]] bool empty() const noexcept { return size_.load(std::memory_order_acquire) == 0; }

  void insert(byte_use& use, copy_job& job) noexcept {
    if (use.bytes.begin == use.bytes.end) return;
    use.job = &job;
    uses_.insert(use);
    ++size_;
  }

  /// It does nothing if `use` is not in the index.
  void erase(byte_use& use) noexcept {
    if (use.job == nullptr) return;
    use.job = nullptr;
    uses_.erase(use);
    --size_;
  }

  /// Calls `visit(other)` for the uses that share a byte with `use`, if either is a write.
  template <std::invocable<byte_use&> Visit>
  void for_each_conflict(const byte_use& use, Visit visit) const {
    if (use.bytes.begin == use.bytes.end) return;
    uses_.for_each_overlap(use.begin(), use.end(), !use.written, [&](byte_use& other) {
      if (other.bytes.id == use.bytes.id && other.bytes.as_set().meets(use.bytes.as_set()))
        visit(other);
    });
  }

 private:
  range_tree<byte_use> uses_;
  std::atomic<std::size_t> size_{0};
};

}  // namespace seam::detail
