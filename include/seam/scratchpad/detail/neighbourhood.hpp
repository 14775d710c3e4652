#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include <seam/shape/coordinates.hpp>
#include <seam/shape/tiling.hpp>

namespace seam::detail {

/// Finds the tiles that a tile's halo reaches. These are also the tiles whose halos reach it.
class neighbourhood {
 public:
  template <std::size_t Rank>
  explicit neighbourhood(const tiling<Rank>& tiles) noexcept
      : rank_{Rank}, has_halo_{tiles.has_halo()} {
    for (std::size_t d = 0; d < Rank; ++d) {
      axes_[d] = {tiles.region_extents()[d], tiles.extents()[d] - tiles.region_extents()[d],
                  tiles.tile_extents()[d],   tiles.grid()[d],
                  tiles.halo()[d],           tiles.boundary_rules()[d] == boundary::wrap};
    }
  }

  [[nodiscard]] bool has_halo() const noexcept { return has_halo_; }

  /// Visits the number of each of them once, `index` included.
  template <class Visit>
  void for_each(std::size_t index, Visit&& visit) const {
    if (!has_halo_) return visit(index);
    walk(rank_, index, 0, 1, visit);
  }

 private:
  struct axis {
    std::size_t extent;  // Of the region that the tiles cover.
    std::size_t gap;     // The rest of the array, which a halo crosses as it wraps round.
    std::size_t tile;
    std::size_t tiles;
    std::size_t halo;
    bool wraps;  // Under any other rule, a halo holds nothing from further away than its width.
  };

  /// Consecutive tiles of one axis, which may continue from its last to its first.
  struct arc {
    std::size_t first;
    std::size_t count;
  };

  [[nodiscard]] static arc reach(const axis& along, std::size_t place) noexcept {
    const std::size_t begin = place * along.tile;
    const std::size_t last = begin + std::min(along.tile, along.extent - begin) - 1;
    if (!along.wraps) {
      const std::size_t first = (begin - std::min(begin, along.halo)) / along.tile;
      return {first, std::min(last + along.halo, along.extent - 1) / along.tile - first + 1};
    }
    // The cells of the region in a halo that has `room` of them before it meets the gap.
    const auto covered = [&](std::size_t room) {
      return along.halo - std::min(along.gap, along.halo - std::min(along.halo, room));
    };
    const std::size_t before = covered(begin);
    const std::size_t after = covered(along.extent - 1 - last);
    if (last - begin + before + after >= along.extent) return {0, along.tiles};
    const std::size_t low = (begin + along.extent - before) % along.extent;
    const std::size_t high = (last + after) % along.extent;
    const std::size_t end = high / along.tile + 1 + (high < low ? along.tiles : 0);
    return {low / along.tile, std::min(end - low / along.tile, along.tiles)};
  }

  template <class Visit>
  void walk(std::size_t axes, std::size_t rest, std::size_t found, std::size_t weight,
            Visit& visit) const {
    if (axes == 0) return visit(found);
    const axis& along = axes_[axes - 1];
    const arc nearby = reach(along, rest % along.tiles);
    for (std::size_t step = 0; step < nearby.count; ++step) {
      const std::size_t place = (nearby.first + step) % along.tiles;
      walk(axes - 1, rest / along.tiles, found + place * weight, weight * along.tiles, visit);
    }
  }

  std::array<axis, max_rank> axes_{};
  std::size_t rank_;
  bool has_halo_;
};

}  // namespace seam::detail
