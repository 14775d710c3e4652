#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include <seam/shape/coordinates.hpp>

namespace seam {

/// A rectangle of bytes that moves between an array and a slot. No extent is 0, and neither pitch
/// is below `row_bytes`, so it can be handed to a rectangular copy as it is.
struct strided_box {
  std::size_t array_offset = 0;  ///< Of the first byte, from the start of the array.
  std::size_t slot_offset = 0;   ///< Of the first byte, from the start of the slot.
  std::size_t row_bytes = 0;     ///< The width.
  std::size_t rows = 0;          ///< The height. It is 1 when both sides are contiguous.
  std::size_t array_pitch = 0;   ///< The bytes from one row to the next in the array.
  std::size_t slot_pitch = 0;    ///< The same in the slot.
  bool constant = false;         ///< It lies beyond the array, and holds the boundary's constant.
};

namespace detail {

/// What drivers accept in a rectangular copy.
inline constexpr std::size_t largest_pitch = (std::size_t{1} << 31U) - 1;

struct plain_copy {
  void operator()(std::byte* to, const std::byte* from, std::size_t bytes) const noexcept {
    std::memcpy(to, from, bytes);
  }
};

template <class Copy>
void copy_rows(std::byte* to, std::size_t to_pitch, const std::byte* from, std::size_t from_pitch,
               const strided_box& box, Copy&& copy) {
  for (std::size_t row = 0; row < box.rows; ++row) {
    copy(to + row * to_pitch, from + row * from_pitch, box.row_bytes);
  }
}

/// Visits what lies of `box` in the slot's bytes [begin, end): at most a partial row, a run of
/// whole rows and another partial row.
template <class Visit>
void clip(const strided_box& box, std::size_t begin, std::size_t end, Visit&& visit) {
  if (end <= box.slot_offset) return;
  const std::size_t low = begin > box.slot_offset ? begin - box.slot_offset : 0;
  const std::size_t high = end - box.slot_offset;
  if (low == 0 && high >= (box.rows - 1) * box.slot_pitch + box.row_bytes) return visit(box);
  for (std::size_t row = low / box.slot_pitch; row < box.rows && row * box.slot_pitch < high;) {
    const std::size_t start = row * box.slot_pitch;
    const std::size_t from = std::max(low, start) - start;
    const std::size_t to = std::min(high - start, box.row_bytes);
    strided_box part = box;
    part.array_offset += row * box.array_pitch + from;
    part.slot_offset += start + from;
    part.rows = from == 0 && to == box.row_bytes
                    ? std::min(box.rows - row, (high - start - to) / box.slot_pitch + 1)
                    : 1;
    part.row_bytes = to - from;
    if (from < to) visit(part);
    row += part.rows;
  }
}

}  // namespace detail
}  // namespace seam
