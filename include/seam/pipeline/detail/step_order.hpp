#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <seam/pipeline/pipeline_arrays.hpp>
#include <seam/shape/coordinates.hpp>
#include <seam/shape/tiling.hpp>

namespace seam::detail {

/// The place in a pipeline's grid that each step visits. Places are numbered in row-major order.
template <std::size_t Rank>
class step_order {
 public:
  /// Without a `given` order, it goes through the grid in blocks of `block` places. Both the blocks
  /// and the places of each are in row-major order.
  /// @throws std::out_of_range if `given` names no place.
  step_order(const coordinates<Rank>& grid, const coordinates<Rank>& block,
             std::optional<std::span<const std::size_t>> given)
      : grid_{grid}, block_{block}, given_{given}, size_{volume(grid)} {
    if (!given_) return;
    for (const std::size_t number : *given_) {
      if (number < size_) continue;
      throw std::out_of_range{"for_each_tile's order names tile " + std::to_string(number) +
                              ", which is beyond the last; keep its values below " +
                              std::to_string(size_)};
    }
    size_ = given_->size();
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] const coordinates<Rank>& grid() const noexcept { return grid_; }
  [[nodiscard]] const coordinates<Rank>& block() const noexcept { return block_; }
  [[nodiscard]] bool is_given() const noexcept { return given_.has_value(); }

  /// The number of a step's place.
  [[nodiscard]] std::size_t operator[](std::size_t step) const noexcept {
    if (given_) return (*given_)[step];
    return block_ == coordinates<Rank>::all(1) ? step : in_blocks(step);
  }

  /// The tile that `map` gives each step.
  /// @throws std::out_of_range if one is not among `tiles`.
  /// @throws std::invalid_argument if the array is `written`, and two places have one tile.
  [[nodiscard]] std::vector<std::size_t> mapped(const tile_map<Rank>& map,
                                                const tiling<Rank>& tiles, bool written) const {
    std::vector<std::size_t> found(size_);
    for (std::size_t step = 0; step < size_; ++step) {
      const tile_id<Rank> id = map(place_of(step));
      try {
        found[step] = tiles.index_of(id);
      } catch (const std::out_of_range& failure) {
        throw std::out_of_range{"for_each_tile's map leaves its array at step " +
                                to_string(place_of(step)) + ": " + failure.what()};
      }
    }
    if (written) refuse_shared_tiles(found);
    return found;
  }

  /// @throws std::invalid_argument if a place is visited twice, `which` says why it must not be.
  void refuse_repeats(const char* which) const {
    if (!given_) return;
    std::vector<std::size_t> sorted(given_->begin(), given_->end());
    std::ranges::sort(sorted);
    const auto twice = std::ranges::adjacent_find(sorted);
    if (twice == sorted.end()) return;
    throw std::invalid_argument{"the order repeats tile " + std::to_string(*twice) + ", which " +
                                which};
  }

 private:
  [[nodiscard]] coordinates<Rank> place_of(std::size_t step) const noexcept {
    coordinates<Rank> place;
    for (std::size_t d = Rank, rest = (*this)[step]; d-- > 0; rest /= grid_[d]) {
      place[d] = rest % grid_[d];
    }
    return place;
  }

  [[nodiscard]] std::size_t in_blocks(std::size_t step) const noexcept {
    // Each axis narrows the grid down to the blocks that share the step's place on it.
    coordinates<Rank> first;
    coordinates<Rank> extents;
    std::size_t places = size_;
    for (std::size_t d = 0; d < Rank; ++d) {
      const std::size_t layer = places / grid_[d];
      first[d] = step / layer / block_[d] * block_[d];
      extents[d] = std::min(block_[d], grid_[d] - first[d]);
      step -= first[d] * layer;
      places = layer * extents[d];
    }
    std::size_t number = 0;
    for (std::size_t d = 0; d < Rank; ++d) {
      places /= extents[d];
      number = number * grid_[d] + first[d] + step / places % extents[d];
    }
    return number;
  }

  void refuse_shared_tiles(const std::vector<std::size_t>& tiles) const {
    std::vector<std::pair<std::size_t, std::size_t>> steps(size_);
    for (std::size_t step = 0; step < size_; ++step) steps[step] = {tiles[step], step};
    std::ranges::sort(steps);
    for (std::size_t i = 1; i < size_; ++i) {
      const auto [tile, step] = steps[i];
      const auto [other_tile, other_step] = steps[i - 1];
      if (tile != other_tile || (*this)[step] == (*this)[other_step]) continue;
      throw std::invalid_argument{"for_each_tile's map would write tile " + std::to_string(tile) +
                                  " twice, at steps " + to_string(place_of(other_step)) + " and " +
                                  to_string(place_of(step)) + "; give each step a tile of its own"};
    }
  }

  coordinates<Rank> grid_;
  coordinates<Rank> block_;
  std::optional<std::span<const std::size_t>> given_;
  std::size_t size_;
};

}  // namespace seam::detail
