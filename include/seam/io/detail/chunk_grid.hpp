#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <stdexcept>
#include <string>

#include <seam/shape/coordinates.hpp>
#include <seam/shape/strided_box.hpp>

namespace seam::detail {

/// One value for each axis, the slowest first. A lower rank leaves the first axes unused.
using axis_values = std::array<std::size_t, max_rank>;

template <std::size_t Rank>
axis_values widened(const coordinates<Rank>& values, std::size_t unused) noexcept {
  axis_values all{};
  all.fill(unused);
  for (std::size_t d = 0; d < Rank; ++d) all[max_rank - Rank + d] = values[d];
  return all;
}

template <std::size_t Rank>
coordinates<Rank> narrowed(const axis_values& all) noexcept {
  coordinates<Rank> values;
  for (std::size_t d = 0; d < Rank; ++d) values[d] = all[max_rank - Rank + d];
  return values;
}

/// Steps `at` through the box [low, high) in row-major order. Returns false after the last place.
inline bool step_through(axis_values& at, const axis_values& low,
                         const axis_values& high) noexcept {
  for (std::size_t d = max_rank; d-- > 0; at[d] = low[d]) {
    if (++at[d] < high[d]) return true;
  }
  return false;
}

/// What one chunk shares with a caller's memory. The last axis counts bytes.
struct chunk_piece {
  std::size_t chunk = 0;  // Its number, in row-major order.
  std::size_t chunk_offset = 0;
  std::size_t memory_offset = 0;
  axis_values counts{};
  axis_values memory_strides{};
};

/// The geometry of an array that is stored as chunks of one shape.
class chunk_grid {
 public:
  /// @throws std::invalid_argument if a chunk has an extent of 0, or on overflow.
  template <std::size_t Rank>
  chunk_grid(const coordinates<Rank>& array, const coordinates<Rank>& chunk, std::size_t element)
      : rank_{Rank}, array_{widened(array, 1)}, chunk_{widened(chunk, 1)} {
    if (volume(chunk) == 0) {
      throw std::invalid_argument{"the store's chunks are " + to_string(chunk) +
                                  "; give each axis at least 1 element"};
    }
    array_[last] = checked_product(array_[last], element);
    chunk_[last] = checked_product(chunk_[last], element);
    for (std::size_t d = max_rank; d-- > 0;) {
      array_strides_[d] = bytes_;
      chunk_strides_[d] = chunk_bytes_;
      bytes_ = checked_product(bytes_, array_[d]);
      chunk_bytes_ = checked_product(chunk_bytes_, chunk_[d]);
      counts_[d] = (array_[d] + chunk_[d] - 1) / chunk_[d];
    }
  }

  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }
  [[nodiscard]] std::size_t chunk_bytes() const noexcept { return chunk_bytes_; }
  /// The number of chunks along each axis.
  [[nodiscard]] const axis_values& counts() const noexcept { return counts_; }

  /// How many chunks a pass in row-major order has begun and not finished, at most.
  [[nodiscard]] std::size_t chunks_in_layer() const noexcept {
    std::size_t d = 0;
    while (d < last && std::min(chunk_[d], array_[d]) == 1) ++d;
    std::size_t count = 1;
    while (++d < max_rank) count *= counts_[d];
    return count;
  }

  [[nodiscard]] axis_values index_of(std::size_t chunk) const noexcept {
    axis_values index{};
    for (std::size_t d = max_rank; d-- > 0; chunk /= counts_[d]) index[d] = chunk % counts_[d];
    return index;
  }

  /// As "{3, 0, 1}".
  [[nodiscard]] std::string name_of(std::size_t chunk) const {
    const axis_values index = index_of(chunk);
    std::string text;
    for (std::size_t d = max_rank - rank_; d < max_rank; ++d) {
      text += (text.empty() ? "{" : ", ") + std::to_string(index[d]);
    }
    return text + '}';
  }

  /// The bytes of a chunk that lie inside the array.
  [[nodiscard]] std::size_t bytes_inside(std::size_t chunk) const noexcept {
    const axis_values index = index_of(chunk);
    std::size_t bytes = 1;
    for (std::size_t d = 0; d < max_rank; ++d) {
      bytes *= std::min(chunk_[d], array_[d] - index[d] * chunk_[d]);
    }
    return bytes;
  }

  /// Those of the last chunk, which has the fewest. The array is not empty.
  [[nodiscard]] std::size_t fewest_bytes_inside() const noexcept {
    std::size_t bytes = 1;
    for (std::size_t d = 0; d < max_rank; ++d) bytes *= (array_[d] - 1) % chunk_[d] + 1;
    return bytes;
  }

  /// Calls `visit(const chunk_piece&)` for pieces that cover a box of the dense array once.
  template <class Visit>
  void for_each_piece(const strided_box& box, Visit&& visit) const {
    // Rows that are steps along one axis, as a tile's are, stay together.
    const auto along = static_cast<std::size_t>(std::ranges::find(array_strides_, box.array_pitch) -
                                                array_strides_.begin());
    const bool together = box.rows > 1 && along < last &&
                          box.array_offset % box.array_pitch + box.row_bytes <= box.array_pitch;
    for (std::size_t row = 0, rows = 1; row < box.rows; row += rows) {
      const std::size_t start = box.array_offset + row * box.array_pitch;
      if (together) rows = std::min(box.rows - row, array_[along] - place_of(start)[along]);
      for (std::size_t done = 0; done < box.row_bytes;) {
        // The largest block that starts here: some steps along `d`, and all of the faster axes.
        const axis_values origin = place_of(start + done);
        const std::size_t left = box.row_bytes - done;
        std::size_t d = together ? along + 1 : 0;
        while ((start + done) % array_strides_[d] != 0 || array_strides_[d] > left) ++d;
        axis_values counts = array_;
        std::fill_n(counts.begin(), d, 1);
        counts[d] = std::min(left / array_strides_[d], array_[d] - origin[d]);
        axis_values strides = array_strides_;
        if (together) {
          counts[along] = rows;
          strides[along] = box.slot_pitch;
        }
        cut(origin, counts, row * box.slot_pitch + done, strides, visit);
        done += counts[d] * array_strides_[d];
      }
    }
  }

  /// Calls `visit(chunk_offset, memory_offset, bytes)` for each row of a piece.
  template <class Visit>
  void for_each_row(const chunk_piece& piece, Visit&& visit) const {
    axis_values planes = piece.counts;
    planes[last] = planes[last - 1] = 1;
    axis_values at{};
    do {
      std::size_t here = piece.chunk_offset;
      std::size_t there = piece.memory_offset;
      for (std::size_t d = 0; d + 1 < last; ++d) {
        here += at[d] * chunk_strides_[d];
        there += at[d] * piece.memory_strides[d];
      }
      for (std::size_t row = 0; row < piece.counts[last - 1]; ++row) {
        visit(here + row * chunk_strides_[last - 1], there + row * piece.memory_strides[last - 1],
              piece.counts[last]);
      }
    } while (step_through(at, {}, planes));
  }

 private:
  static constexpr std::size_t last = max_rank - 1;

  [[nodiscard]] axis_values place_of(std::size_t offset) const noexcept {
    axis_values place{};
    for (std::size_t d = max_rank; d-- > 0; offset /= array_[d]) place[d] = offset % array_[d];
    return place;
  }

  /// Cuts a block of the array at the borders of the chunks.
  template <class Visit>
  void cut(const axis_values& origin, const axis_values& counts, std::size_t memory_offset,
           const axis_values& strides, Visit& visit) const {
    axis_values low{};
    axis_values high{};
    for (std::size_t d = 0; d < max_rank; ++d) {
      low[d] = origin[d] / chunk_[d];
      high[d] = (origin[d] + counts[d] - 1) / chunk_[d] + 1;
    }
    axis_values index = low;
    do {
      chunk_piece piece{.memory_offset = memory_offset, .memory_strides = strides};
      for (std::size_t d = 0; d < max_rank; ++d) {
        const std::size_t corner = index[d] * chunk_[d];
        const std::size_t first = std::max(origin[d], corner);
        piece.chunk = piece.chunk * counts_[d] + index[d];
        piece.chunk_offset += (first - corner) * chunk_strides_[d];
        piece.memory_offset += (first - origin[d]) * strides[d];
        piece.counts[d] = std::min(origin[d] + counts[d], corner + chunk_[d]) - first;
      }
      visit(piece);
    } while (step_through(index, low, high));
  }

  std::size_t rank_;
  axis_values array_;  // Along the last axis, these two count bytes.
  axis_values chunk_;
  axis_values counts_{};
  axis_values array_strides_{};
  axis_values chunk_strides_{};
  std::size_t bytes_ = 1;
  std::size_t chunk_bytes_ = 1;
};

}  // namespace seam::detail
