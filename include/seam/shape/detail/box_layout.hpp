#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include <seam/shape/coordinates.hpp>
#include <seam/shape/strided_box.hpp>
#include <seam/shape/tile_shape.hpp>
#include <seam/shape/tiling.hpp>

namespace seam::detail {

/// Boxes of one shape in consecutive planes. The pitches are from one to the next, in bytes.
struct box_stack {
  std::size_t count = 1;
  std::size_t array_pitch = 0;
  std::size_t slot_pitch = 0;
};

/// Cuts the copy of one tile into boxes. It knows neither the rank nor the element at compile time,
/// so that one engine serves every pad.
class box_layout {
 public:
  struct axis {
    std::ptrdiff_t first;  // Negative where the halo starts before the array.
    std::size_t count;
    std::size_t limit;
    std::size_t array_stride;
    std::size_t slot_stride;
    boundary rule = boundary::clamp;
  };

  /// Positions along one axis that are consecutive in the array too.
  struct run {
    std::size_t from;
    std::size_t length;
    bool constant;
  };

  /// The whole tile, halo included, from an array of size `array`.
  template <std::size_t Rank>
  void set_whole(const tile_shape<Rank>& shape, const coordinates<Rank>& array,
                 const coordinates<Rank>& strides,
                 const std::array<boundary, Rank>& rules) noexcept {
    set_interior(shape, shape.origin(), strides);
    for (std::size_t d = 0; d < Rank; ++d) {
      axes_[d].first -= static_cast<std::ptrdiff_t>(shape.halo()[d]);
      axes_[d].count += 2 * shape.halo()[d];
      axes_[d].limit = array[d];
      axes_[d].rule = rules[d];
    }
    slot_start_ = 0;
  }

  /// The interior alone, at `origin` in the array.
  template <std::size_t Rank>
  void set_interior(const tile_shape<Rank>& shape, const coordinates<Rank>& origin,
                    const coordinates<Rank>& strides) noexcept {
    const std::size_t element = strides[Rank - 1];
    const auto slot_strides = pitched_strides(shape.extents(), element, shape.pitch() * element);
    rank_ = Rank;
    slot_bytes_ = shape.size() * element;
    slot_start_ = 0;
    for (std::size_t d = 0; d < Rank; ++d) {
      axes_[d] = {static_cast<std::ptrdiff_t>(origin[d]), shape.interior()[d], max_bytes,
                  strides[d], slot_strides[d]};
      slot_start_ += shape.halo()[d] * slot_strides[d];
    }
  }

  [[nodiscard]] std::size_t slot_bytes() const noexcept { return slot_bytes_; }
  [[nodiscard]] std::size_t element_bytes() const noexcept { return axes_[rank_ - 1].slot_stride; }

  /// Whether the whole image is one run of bytes in the array, and if so where that starts.
  [[nodiscard]] bool is_one_run(std::size_t& array_offset) const noexcept {
    array_offset = 0;
    std::size_t run_bytes = element_bytes();
    for (std::size_t d = rank_; d-- > 0; run_bytes *= axes_[d].count) {
      const axis& along = axes_[d];
      const auto first = static_cast<std::size_t>(along.first);
      if (along.first < 0 || first + along.count > along.limit) return false;
      if (along.count > 1 && along.array_stride != run_bytes) return false;
      array_offset += first * along.array_stride;
    }
    return run_bytes == slot_bytes_;
  }

  template <class Visit>
  void for_each_box(Visit&& visit) const {
    const auto one = [&](const strided_box& box, const box_stack& /*stack*/) { visit(box); };
    walk<false>(0, {.slot_offset = slot_start_, .rows = 1}, {}, one);
  }

  /// The same for a device, which copies a stack at once: `visit(first_box, stack)`.
  template <class Visit>
  void for_each_stack(Visit&& visit) const {
    walk<true>(0, {.slot_offset = slot_start_, .rows = 1}, {}, visit);
  }

  [[nodiscard]] std::span<const axis> axes() const noexcept { return {axes_.data(), rank_}; }

  /// Whether the halo reaches beyond the array.
  [[nodiscard]] bool overhangs() const noexcept {
    return std::ranges::any_of(axes(), [](const axis& along) {
      return along.first < 0 || static_cast<std::size_t>(along.first) + along.count > along.limit;
    });
  }

  /// The run that starts `done` positions into the tile.
  [[nodiscard]] static run run_at(const axis& along, std::size_t done) noexcept {
    const std::ptrdiff_t at = along.first + static_cast<std::ptrdiff_t>(done);
    const auto limit = static_cast<std::ptrdiff_t>(along.limit);
    const std::size_t left = along.count - done;
    const bool inside = at >= 0 && at < limit;
    if (inside || along.rule == boundary::wrap) {
      const std::ptrdiff_t rest = inside ? at : at % limit;
      const auto from = static_cast<std::size_t>(rest < 0 ? rest + limit : rest);
      return {from, std::min(left, along.limit - from), false};
    }
    if (along.rule == boundary::clamp) return {at < 0 ? 0 : along.limit - 1, 1, false};
    if (along.rule != boundary::constant) return {reflected(along, at), 1, false};
    return {0, at < 0 ? std::min(left, static_cast<std::size_t>(-at)) : left, true};
  }

  /// Gives the rows their width, and joins them if neither side has a gap.
  static strided_box with_width(strided_box box, std::size_t bytes) noexcept {
    box.row_bytes = bytes;
    if (box.constant) box.array_pitch = bytes;
    if (box.rows == 1 || (box.array_pitch == bytes && box.slot_pitch == bytes)) {
      box.array_pitch = box.slot_pitch = box.row_bytes = bytes * box.rows;
      box.rows = 1;
    }
    return box;
  }

 private:
  /// The array and its reverse repeat in turn, symmetrically about the array's start.
  static std::size_t reflected(const axis& along, std::ptrdiff_t at) noexcept {
    if (along.limit == 1) return 0;
    const std::size_t edge = along.rule == boundary::reflect ? 1 : 0;  // Whether it comes twice.
    const std::size_t period = 2 * (along.limit - 1 + edge);
    const std::size_t distance =
        at < 0 ? static_cast<std::size_t>(-at) - edge : static_cast<std::size_t>(at);
    const std::size_t phase = distance % period;
    return phase < along.limit ? phase : period - edge - phase;
  }

  template <bool Stacks, class Visit>
  void walk(std::size_t d, const strided_box& outer, box_stack stack, Visit& visit) const {
    const axis& along = axes_[d];
    // What lies before the array comes last. Scattered reads of it would stop a file's read-ahead.
    std::size_t done = along.first < 0 ? static_cast<std::size_t>(-along.first) : 0;
    for (std::size_t left = along.count; left != 0;) {
      if (done == along.count) done = 0;
      run part = run_at(along, done);
      if (Stacks && d + 3 == rank_) {
        stack = {part.length, along.array_stride, along.slot_stride};
      } else if (d + 2 < rank_) {
        part.length = 1;
      }
      strided_box box = outer;
      box.array_offset += part.from * along.array_stride;
      box.slot_offset += done * along.slot_stride;
      box.constant = outer.constant || part.constant;
      done += part.length;
      left -= part.length;
      if (d + 1 >= std::min(rank_, max_rank)) {  // The bound spares g++ 13 a false warning.
        visit(with_width(box, part.length * along.slot_stride), stack);
      } else {
        box.rows = part.length;
        box.array_pitch = along.array_stride;
        box.slot_pitch = along.slot_stride;
        walk<Stacks>(d + 1, box, stack, visit);
      }
    }
  }

  std::array<axis, max_rank> axes_{};
  std::size_t rank_ = 1;
  std::size_t slot_bytes_ = 0;
  std::size_t slot_start_ = 0;
};

}  // namespace seam::detail
