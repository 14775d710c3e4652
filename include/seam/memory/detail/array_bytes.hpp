#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <seam/shape/detail/byte_set.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// Names something whose bytes are numbered: a file, an object, or all memory with addresses.
struct array_id {
  std::uint64_t device = 0;  ///< Of a file. It is 0 for host memory, and all ones for an object.
  std::uint64_t number = 0;  ///< A file's inode, an object's address, or 0 for host memory.

  bool operator==(const array_id&) const = default;
};

/// Some bytes of an array of any kind, in a form that can be compared with any other.
struct array_bytes {
  array_id id;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  /// If not 0, only the first `width` of every `pitch` bytes from `begin` on are meant.
  std::uint64_t pitch = 0;
  std::uint64_t width = 0;
  /// If not null, only these blocks are meant: see `byte_set`.
  const block_list* blocks = nullptr;

  bool operator==(const array_bytes&) const = default;

  /// These bytes and the gaps between their rows.
  [[nodiscard]] array_bytes without_gaps() const noexcept { return {id, begin, end, 0, 0, blocks}; }
  [[nodiscard]] byte_set as_set() const noexcept { return {begin, end, blocks}; }

  /// Whether the two may share a byte. Gaps count as bytes only if the two pitches differ.
  [[nodiscard]] bool overlaps(const array_bytes& other) const noexcept {
    if (id != other.id || begin >= other.end || other.begin >= end) return false;
    if (begin == end || other.begin == other.end) return false;
    if (blocks != nullptr || other.blocks != nullptr) return as_set().meets(other.as_set());
    const std::uint64_t period = pitch != 0 ? pitch : other.pitch;
    if (period == 0 || (other.pitch != 0 && other.pitch != period)) return true;
    const std::uint64_t ahead = (other.begin % period + period - begin % period) % period;
    return ahead < row_bytes() || ahead + other.row_bytes() > period;
  }

  [[nodiscard]] std::uint64_t row_bytes() const noexcept {
    return pitch != 0 ? width : end - begin;
  }
};

inline array_bytes host_bytes(std::span<const std::byte> range) noexcept {
  const std::uint64_t first = address_of(range.data());
  return {{}, first, first + range.size()};
}

/// Bytes of an array that has no address, such as a `cl_mem`'s block or a `box_source`.
inline array_bytes object_bytes(const void* object, std::size_t offset,
                                std::size_t bytes) noexcept {
  return {{UINT64_MAX, address_of(object)}, offset, offset + bytes};
}

}  // namespace seam::detail
