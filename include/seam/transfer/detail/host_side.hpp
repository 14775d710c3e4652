#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

#include <seam/memory/detail/array_bytes.hpp>
#include <seam/memory/driver.hpp>
#include <seam/shape/detail/box_shape.hpp>
#include <seam/shape/strided_box.hpp>
#include <seam/transfer/detail/chunk_hook.hpp>
#include <seam/transfer/detail/device_array.hpp>
#include <seam/transfer/detail/page_source.hpp>

namespace seam::detail {

/// A policy's allocation whose home is the host, whatever the policy.
struct lendable_memory {
  void* block = nullptr;
  /// @throws coherence_error if a loan has some of those bytes.
  void (*refuse_if_lent)(void* block, const array_bytes&, access_mode, source_site) = nullptr;
};

/// An array as the host reaches it, for copies and for tiles: through its address, or through calls
/// that read and write boxes of it. Memory, a file and a user's source are all this one type.
struct host_side {
  std::byte* host = nullptr;
  std::size_t bytes = 0;  // From `host`.
  void* object = nullptr;
  void (*read)(void* object, const strided_box&, std::byte* first) = nullptr;
  void (*write)(void* object, const strided_box&, const std::byte* first) = nullptr;
  /// Tells a file that some work on it has failed, so that it is not taken for finished. With
  /// `spoiled`, that work may have written a part of what it should.
  void (*interrupt)(const void* object, bool spoiled) noexcept = nullptr;
  /// Finds the bytes of `object` now: a buffer or a file may be assigned while a pad refers to it.
  array_bytes (*locate)(const void* object) noexcept = nullptr;
  device_array on_device{};
  const page_source* pages = nullptr;  // Of a file on the mapped route.
  chunk_hook* chunks = nullptr;        // Of an array that is stored in chunks.
  bool stageable = false;  // `read` and `write` make no driver call, and wait for no other copy.
  bool single_threaded = false;  // seam's own threads must not call them.
  bool only_memory = false;      // They touch nothing but memory, so any number may run at once.
  bool never_throws = false;     // Nor can they fail.
  /// The calls convert or reorder the elements, so their offsets say nothing of where bytes lie.
  bool transforms = false;
  /// Linux caches a write to a file in a huge page only if it covers one, and a file that is cached
  /// so is mapped and pinned much faster.
  bool writes_huge_pages = false;
  lendable_memory container{};     // If the bytes are a container's, which may be lent.
  std::shared_ptr<void> keeper{};  // Owns the array or `object`, if the user does not.

  [[nodiscard]] bool in_memory() const noexcept { return host != nullptr || only_memory; }
  [[nodiscard]] bool may_fail() const noexcept { return host == nullptr && !never_throws; }

  [[nodiscard]] array_bytes all_bytes() const noexcept {
    if (locate != nullptr) return locate(object);
    return object != nullptr ? object_bytes(object, 0, max_bytes) : host_bytes({host, bytes});
  }

  /// Copies a box to the rows from `first`. `copy` moves one row of memory.
  template <class Copy>
  void read_box(const strided_box& box, std::byte* first, Copy&& copy) const {
    if (host == nullptr) return read(object, box, first);
    copy_rows(first, box.slot_pitch, host + box.array_offset, box.array_pitch, box, copy);
  }

  /// The reverse.
  template <class Copy>
  void write_box(const strided_box& box, const std::byte* first, Copy&& copy) const {
    if (host == nullptr) return write(object, box, first);
    copy_rows(host + box.array_offset, box.array_pitch, first, box.slot_pitch, box, copy);
  }

  void note_failure(bool spoiled) const noexcept {
    if (interrupt != nullptr) interrupt(object, spoiled);
  }
};

/// Whether two arrays may have a byte in common.
inline bool overlap(const host_side& a, const host_side& b) noexcept {
  return a.all_bytes().overlaps(b.all_bytes());
}

/// The elements of a host side that one end of a copy uses.
struct host_part {
  host_side side;
  box_shape shape;
  bool already_claimed = false;  // By the asynchronous copy that is moving it.

  /// All of some memory. The cast drops `const` only to share one type: a source is never written.
  static host_part of(std::span<const std::byte> memory) noexcept {
    return {{const_cast<std::byte*>(memory.data()), memory.size()}, {memory.size(), 1}};
  }

  /// The elements if they lie in memory with no gaps, and otherwise nothing.
  [[nodiscard]] std::span<std::byte> memory() const noexcept {
    if (side.host == nullptr || !shape.dense()) return {};
    return {side.host + shape.begin(), shape.bytes()};
  }
};

}  // namespace seam::detail
