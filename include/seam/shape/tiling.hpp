#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <stdexcept>
#include <string>

#include <seam/shape/coordinates.hpp>
#include <seam/shape/size.hpp>
#include <seam/shape/tile_shape.hpp>

namespace seam {

/// What a halo holds where it reaches beyond the array. The rules equal the modes of
/// `scipy.ndimage`, which calls `clamp` "nearest", for axes of length 1 and halos wider than the
/// array too.
///
/// Such cells are copied from those that the tile has, so they cost no further read of a file or a
/// `box_source`. A GPU engine gathers a large tile in pieces, and a piece reads the source if what
/// it repeats lies in another piece. A pull never asks for more bytes than the tile has with its
/// halo.
enum class boundary : unsigned char {
  clamp,     ///< The nearest element of the array.
  wrap,      ///< The array repeats.
  constant,  ///< One value, which the source gives.
  reflect,   ///< The array backwards, its edge included: c b a | a b c.
  mirror,    ///< The array backwards, without its edge: c b | a b c.
};

/// Names a tile by its number, `3`, or by its place in the grid of tiles, `{0, 3}`.
template <std::size_t Rank>
class tile_id {
 public:
  /// @throws std::invalid_argument if `index` is negative.
  template <detail::integer I>
  constexpr tile_id(I index) : index_{size_arg{index}} {}

  /// @throws std::invalid_argument if a value is negative.
  template <detail::integer... I>
    requires(Rank > 1 && sizeof...(I) == Rank)
  constexpr tile_id(I... place) : place_{place...}, by_place_{true} {}

  /// A place in the grid.
  constexpr tile_id(const coordinates<Rank>& place) noexcept : place_{place}, by_place_{true} {}

 private:
  friend tiling<Rank>;

  std::size_t index_ = 0;
  coordinates<Rank> place_;
  bool by_place_ = false;
};

/// Cuts a row-major array, or a region of it, into tiles. The last tile of a dimension may be
/// smaller.
template <std::size_t Rank>
class tiling {
 public:
  /// A tile that is larger than the array is cut down to it. An empty array has no tiles.
  /// @throws std::invalid_argument if a tile extent is 0, or a size overflows.
  constexpr tiling(const coordinates<Rank>& array, const coordinates<Rank>& tile)
      : array_{array}, region_{array} {
    (void)detail::volume(array);
    for (std::size_t d = 0; d < Rank; ++d) {
      if (tile[d] == 0) {
        throw std::invalid_argument{"tiling's tile is " + detail::to_string(tile) +
                                    "; give every axis an extent of 1 or more"};
      }
      tile_[d] = std::min(tile[d], array[d]);
    }
    count_tiles();
  }

  /// This tiling with tiles that cover only a region of the array, from the region's `origin` on.
  /// Halos reach into the array around it. A second call replaces the region.
  /// @throws std::out_of_range if the region is not inside the array.
  [[nodiscard]] constexpr tiling within(const coordinates<Rank>& origin,
                                        const coordinates<Rank>& extents) const {
    for (std::size_t d = 0; d < Rank; ++d) {
      if (origin[d] <= array_[d] && extents[d] <= array_[d] - origin[d]) continue;
      throw std::out_of_range{"a region of " + detail::to_string(extents) + " at " +
                              detail::to_string(origin) + " is not inside an array of " +
                              detail::to_string(array_) + "; give within a smaller one"};
    }
    tiling result = *this;
    result.origin_ = origin;
    result.region_ = extents;
    result.count_tiles();
    (void)result.slot_size();
    return result;
  }

  /// This tiling with `widths` further elements on both sides of every tile.
  /// @throws std::invalid_argument if a size overflows.
  [[nodiscard]] constexpr tiling with_halo(const coordinates<Rank>& widths,
                                           boundary rule = boundary::clamp) const {
    tiling result = *this;
    result.halo_ = widths;
    for (boundary& each : result.rules_) each = rule;
    (void)result.slot_size();
    return result;
  }

  /// The same with a rule for each axis. Beyond an axis whose rule is `constant`, corners are too.
  template <std::size_t Count>
    requires(Count == Rank)
  [[nodiscard]] constexpr tiling with_halo(const coordinates<Rank>& widths,
                                           const boundary (&rules)[Count]) const {
    tiling result = with_halo(widths);
    for (std::size_t d = 0; d < Rank; ++d) result.rules_[d] = rules[d];
    return result;
  }

  /// This tiling with the rows of a slot padded to a multiple of `elements`.
  /// @throws std::invalid_argument if `elements` is 0, or a size overflows.
  [[nodiscard]] constexpr tiling with_row_multiple(size_arg elements) const {
    if (elements == 0)
      throw std::invalid_argument{"with_row_multiple's elements is 0; give 1 or more"};
    tiling result = *this;
    result.row_multiple_ = elements;
    (void)result.slot_size();
    return result;
  }

  /// The size of the array.
  [[nodiscard]] constexpr coordinates<Rank> extents() const noexcept { return array_; }
  /// Where the region that the tiles cover starts in the array.
  [[nodiscard]] constexpr coordinates<Rank> region_origin() const noexcept { return origin_; }
  /// The size of that region, which is the array's unless `within` made it smaller.
  [[nodiscard]] constexpr coordinates<Rank> region_extents() const noexcept { return region_; }
  /// The interior of a tile that is not ragged.
  [[nodiscard]] constexpr coordinates<Rank> tile_extents() const noexcept {
    coordinates<Rank> result;
    for (std::size_t d = 0; d < Rank; ++d) result[d] = std::min(tile_[d], region_[d]);
    return result;
  }
  /// The number of tiles in each dimension.
  [[nodiscard]] constexpr coordinates<Rank> grid() const noexcept { return grid_; }
  /// The halo's width on each side.
  [[nodiscard]] constexpr coordinates<Rank> halo() const noexcept { return halo_; }
  /// Whether any dimension has a halo.
  [[nodiscard]] constexpr bool has_halo() const noexcept { return halo_ != coordinates<Rank>{}; }
  /// What the halo holds beyond the array, along the first axis.
  [[nodiscard]] constexpr boundary boundary_rule() const noexcept { return rules_[0]; }
  /// The same for each axis.
  [[nodiscard]] constexpr std::array<boundary, Rank> boundary_rules() const noexcept {
    return rules_;
  }
  /// The number of tiles.
  [[nodiscard]] constexpr std::size_t count() const noexcept { return count_; }

  /// The elements that a slot needs for the largest tile.
  [[nodiscard]] constexpr std::size_t slot_size() const {
    coordinates<Rank> padded;
    for (std::size_t d = 0; d < Rank; ++d) {
      const std::size_t both_sides = detail::checked_product(2, halo_[d]);
      (void)detail::checked_sum(array_[d], both_sides);
      padded[d] = std::min(tile_[d], region_[d]) + both_sides;
    }
    (void)detail::checked_sum(padded[Rank - 1], row_multiple_);
    padded[Rank - 1] = pitch_for(padded[Rank - 1]);
    return count_ == 0 ? 0 : detail::volume(padded);
  }

  /// The number of a tile.
  /// @throws std::out_of_range if there is no such tile.
  [[nodiscard]] constexpr std::size_t index_of(const tile_id<Rank>& id) const {
    std::size_t index = id.index_;
    for (std::size_t d = 0; id.by_place_ && d < Rank; ++d) {
      if (id.place_[d] >= grid_[d]) no_such_place(id.place_, d);
      index = index * grid_[d] + id.place_[d];
    }
    if (index >= count_) no_such_tile(index);
    return index;
  }

  /// The geometry of a tile.
  /// @throws std::out_of_range if there is no such tile.
  [[nodiscard]] constexpr tile_shape<Rank> operator[](const tile_id<Rank>& id) const {
    tile_shape<Rank> shape;
    std::size_t rest = shape.index_ = index_of(id);
    for (std::size_t d = Rank - 1; d > 0; rest /= grid_[d--]) {
      shape.origin_[d] = rest % grid_[d] * tile_[d];
    }
    shape.origin_[0] = rest * tile_[0];
    for (std::size_t d = 0; d < Rank; ++d) {
      shape.interior_[d] = std::min(tile_[d], region_[d] - shape.origin_[d]);
      shape.origin_[d] += origin_[d];
    }
    shape.array_ = array_;
    shape.halo_ = halo_;
    shape.pitch_ = pitch_for(shape.interior_[Rank - 1] + 2 * halo_[Rank - 1]);
    return shape;
  }

  /// The same array, region, tiles, halo and padding.
  friend constexpr bool operator==(const tiling&, const tiling&) = default;

 private:
  constexpr void count_tiles() {
    for (std::size_t d = 0; d < Rank; ++d) {
      grid_[d] = region_[d] == 0 ? 0 : (region_[d] - 1) / tile_[d] + 1;
    }
    count_ = detail::volume(grid_);
  }

  [[nodiscard]] constexpr std::size_t pitch_for(std::size_t width) const noexcept {
    return row_multiple_ == 1 ? width : detail::round_up(width, row_multiple_);
  }

  [[noreturn]] void no_such_tile(std::size_t index) const {
    throw std::out_of_range{"there is no tile " + std::to_string(index) + "; use a number below " +
                            std::to_string(count_)};
  }

  [[noreturn]] void no_such_place(const coordinates<Rank>& place, std::size_t axis) const {
    throw std::out_of_range{"there is no tile " + detail::to_string(place) + " in a grid of " +
                            detail::to_string(grid_) + "; on axis " + std::to_string(axis) +
                            ", use a value below " + std::to_string(grid_[axis])};
  }

  coordinates<Rank> array_;
  coordinates<Rank> origin_;
  coordinates<Rank> region_;
  coordinates<Rank> tile_;  // Cut down to the array, but not to the region.
  coordinates<Rank> grid_;
  coordinates<Rank> halo_;
  std::size_t count_ = 0;
  std::size_t row_multiple_ = 1;
  std::array<boundary, Rank> rules_{};
};

static_assert(tiling<2>{{5, 7}, {2, 4}}.with_halo({1, 1})[{2, 1}].size() == 3 * 5);

}  // namespace seam
