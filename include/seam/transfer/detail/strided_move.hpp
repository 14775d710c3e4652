#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <utility>

#include <seam/shape/coordinates.hpp>

// Copies a box of elements between two layouts, in an order that suits the cache.
namespace seam::detail {

/// One axis of such a box, with its stride in bytes on each side.
struct move_axis {
  std::ptrdiff_t count = 1;
  std::ptrdiff_t to = 0;
  std::ptrdiff_t from = 0;
};

/// The slowest axis comes first. There is one more than an array has, for the rows of a tile.
using move_axes = std::array<move_axis, max_rank + 1>;

/// Drops the axes of length 1, and joins an axis to the next where both sides go on without a gap.
inline move_axes merged(const move_axes& axes) noexcept {
  move_axes result;
  std::size_t last = result.size() - 1;
  for (std::size_t d = axes.size(); d-- > 0;) {
    if (axes[d].count == 1) continue;
    move_axis& inner = result[last];
    if (inner.count == 1) {
      inner = axes[d];
    } else if (axes[d].to == inner.to * inner.count && axes[d].from == inner.from * inner.count) {
      inner.count *= axes[d].count;
    } else {
      result[--last] = axes[d];
    }
  }
  return result;
}

/// Copies elements of `Bytes` bytes in the order of the axes.
template <std::ptrdiff_t Bytes, std::size_t Axis = 0>
void move_in_order(std::byte* to, const std::byte* from, const move_axes& axes) noexcept {
  const move_axis along = axes[Axis];
  if constexpr (Axis < max_rank) {
    for (std::ptrdiff_t i = 0; i < along.count; ++i) {
      move_in_order<Bytes, Axis + 1>(to + i * along.to, from + i * along.from, axes);
    }
  } else if (along.to == Bytes && along.from == Bytes) {
    std::memcpy(to, from, static_cast<std::size_t>(along.count * Bytes));
  } else {
    const auto move = [=](std::ptrdiff_t i) {
      std::memcpy(to + i * along.to, from + i * along.from, Bytes);
    };
    std::ptrdiff_t i = 0;
    for (; i + 4 <= along.count; i += 4) move(i), move(i + 1), move(i + 2), move(i + 3);
    for (; i < along.count; ++i) move(i);
  }
}

inline constexpr std::ptrdiff_t block_elements = 1024;

/// Copies a block through a buffer, so that each side is walked along its shortest stride. Elements
/// that are a multiple of a page apart would otherwise evict each other from the cache.
template <std::ptrdiff_t Bytes>
void move_through_buffer(std::byte* to, const std::byte* from, move_axes axes) noexcept {
  const auto sort_by = [](move_axes& box, std::ptrdiff_t move_axis::* stride) {
    std::ranges::sort(box, std::greater{}, [&](const move_axis& each) {
      return each.count == 1 ? PTRDIFF_MAX : std::abs(each.*stride);
    });
  };
  std::byte buffer[block_elements * Bytes];
  sort_by(axes, &move_axis::from);
  move_axes inward = axes;
  std::ptrdiff_t stride = Bytes;
  for (std::size_t d = axes.size(); d-- > 0; stride *= axes[d].count)
    inward[d].to = axes[d].from = stride;
  move_in_order<Bytes>(buffer, from, inward);
  sort_by(axes, &move_axis::to);
  move_in_order<Bytes>(to, buffer, axes);
}

/// Halves the longest axis until both sides of a block fit the first-level cache.
template <std::ptrdiff_t Bytes>
void move_in_blocks(std::byte* to, const std::byte* from, move_axes axes) noexcept {
  move_axis* longest = &axes.back();
  std::ptrdiff_t elements = 1;
  for (move_axis& each : axes) {
    elements *= each.count;
    if (each.count > longest->count) longest = &each;
  }
  if (elements <= block_elements) {
    if (axes.back().count < 8) std::swap(*longest, axes.back());  // A short inner loop is slow.
    if constexpr (Bytes <= 16) {
      const move_axis& row = axes.back();
      if (std::max(std::abs(row.to), std::abs(row.from)) % 1024 == 0)
        return move_through_buffer<Bytes>(to, from, axes);
    }
    return move_in_order<Bytes>(to, from, axes);
  }
  // A power of two keeps the blocks on whole cache lines.
  const std::ptrdiff_t count = longest->count;
  const auto half =
      static_cast<std::ptrdiff_t>(std::bit_floor(static_cast<std::size_t>(count - 1)));
  longest->count = half;
  move_in_blocks<Bytes>(to, from, axes);
  longest->count = count - half;
  move_in_blocks<Bytes>(to + half * longest->to, from + half * longest->from, axes);
}

template <std::ptrdiff_t Bytes>
void move_strided(std::byte* to, const std::byte* from, const move_axes& box) noexcept {
  const move_axes axes = merged(box);
  const move_axis& row = axes.back();
  // Blocks gain nothing where both sides run fastest along the same long axis.
  const bool in_order = row.count >= 16 && std::ranges::all_of(axes, [&](const move_axis& each) {
                          return each.count == 1 || (std::abs(each.to) >= std::abs(row.to) &&
                                                     std::abs(each.from) >= std::abs(row.from));
                        });
  in_order ? move_in_order<Bytes>(to, from, axes) : move_in_blocks<Bytes>(to, from, axes);
}

}  // namespace seam::detail
