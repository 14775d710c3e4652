#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <seam/pipeline/pipeline_arrays.hpp>
#include <seam/pipeline/pipeline_options.hpp>

namespace seam::detail {

/// Whether the array lies in host memory with no gaps.
template <class T, std::size_t Rank>
bool is_dense(const tiled_array<T, Rank>& array) noexcept {
  const host_side access = internals::of(array).access;
  return access.host != nullptr && access.bytes == volume(array.tiles().extents()) * sizeof(T);
}

/// The steps of a pipeline, and the tile that each array has at each. An array with one tile in a
/// dimension is broadcast along it.
template <std::size_t Rank>
class pipeline_plan {
 public:
  template <class... Arrays>
  pipeline_plan(const std::tuple<Arrays...>& arrays, const pipeline_options& options,
                bool may_group)
      : order_{options.order} {
    std::apply(
        [this](const auto&... each) {
          (widen(each.tiles().grid()), ...);
          (check_grid(each), ...);
          const auto check_against_all = [&](const auto& one) { (check_overlap(one, each), ...); };
          (check_against_all(each), ...);
        },
        arrays);
    steps_ = volume(grid_);
    if (!order_ && options.slot_count() == 0 && may_group) {
      std::apply(
          [this](const auto&... each) {
            group_ = steps_ / fewest_groups, (limit_group(each), ...);
          },
          arrays);
      group_ = std::max<std::size_t>(group_, 1);
    }
    if (!order_) return;
    for (const std::size_t index : *order_) {
      if (index < steps_) continue;
      throw std::out_of_range{"for_each_tile's order names tile " + std::to_string(index) +
                              ", which is beyond the last; keep its values below " +
                              std::to_string(steps_)};
    }
    steps_ = order_->size();
  }

  /// Of a plan that is shared, the steps that this copy has taken so far.
  [[nodiscard]] std::size_t steps() const noexcept {
    return next_ != nullptr ? taken_.size() : steps_;
  }

  /// Lets copies of this plan share its steps: each takes the `next` one when it has room for it,
  /// which is when it has fewer than `ahead` left.
  /// @throws std::invalid_argument if two steps would write one tile.
  template <class... Arrays>
  void share(const std::tuple<Arrays...>& arrays, std::atomic<std::size_t>& next,
             std::size_t ahead) {
    std::apply([this](const auto&... each) { (this->check_shared(each), ...); }, arrays);
    next_ = &next;
    ahead_ = std::max<std::size_t>(
        ahead, 2);  // A feed has to know whether the next step has the same tile.
  }

  /// Whether there is such a step. They are asked for in order.
  [[nodiscard]] bool reach(std::size_t step) {
    while (next_ != nullptr && taken_.size() < step + ahead_) {
      const std::size_t taken = next_->fetch_add(1, std::memory_order_relaxed);
      if (taken >= steps_) break;
      taken_.push_back(taken);
    }
    return step < steps();
  }

  /// How many neighbouring tiles move as one. A transfer costs some microseconds whatever its size.
  [[nodiscard]] std::size_t group() const noexcept { return group_; }

  void ungroup() noexcept { group_ = 1; }

  /// Whether the steps visit every tile.
  [[nodiscard]] bool visits_all() const noexcept { return !order_ && next_ == nullptr; }

  /// Whether an array with this grid may come back to a tile that it has left.
  [[nodiscard]] bool revisits(const coordinates<Rank>& grid) const noexcept {
    return order_ || grid != grid_;
  }

  [[nodiscard]] std::size_t tile_at(std::size_t step,
                                    const coordinates<Rank>& grid) const noexcept {
    if (group_ != 1) return step / group_;
    if (next_ != nullptr) step = taken_[step];
    std::size_t rest = order_ ? (*order_)[step] : step;
    if (grid == grid_) return rest;
    std::size_t index = 0;
    for (std::size_t d = Rank, weight = 1; d-- > 0; rest /= grid_[d], weight *= grid[d]) {
      index += rest % grid_[d] % grid[d] * weight;
    }
    return index;
  }

 private:
  static constexpr std::size_t group_bytes = std::size_t{4} << 20;
  /// With fewer groups, the first upload and the last download would overlap with too little.
  static constexpr std::size_t fewest_groups = 16;

  /// Tiles can be grouped if each lies in a slot just as it does in a group's slot, and as aligned.
  template <class Array>
  void limit_group(const Array& array) {
    const tiling<Rank>& tiles = array.tiles();
    const std::size_t bytes = tiles.slot_size() * sizeof(typename Array::element_type);
    const bool bands = steps_ != 0 && tiles.grid()[0] == steps_ &&
                       tiles == tiling<Rank>{tiles.extents(), tiles.tile_extents()};
    const bool groups = bands && bytes % 256 == 0 && is_dense(array);
    group_ = groups ? std::min(group_, group_bytes / bytes) : 1;
  }

  void widen(const coordinates<Rank>& grid) noexcept {
    for (std::size_t d = 0; d < Rank; ++d) {
      if (grid_[d] == 1) grid_[d] = grid[d];
    }
  }

  template <class Array>
  void check_grid(const Array& array) const {
    const auto& grid = array.tiles().grid();
    for (std::size_t d = 0; d < Rank; ++d) {
      if (grid[d] == grid_[d] || (grid[d] == 1 && Array::mode != access_mode::overwrite)) continue;
      throw std::invalid_argument{"for_each_tile was given grids of " + to_string(grid) + " and " +
                                  to_string(grid_) +
                                  " tiles; its arrays need the same number on each axis, except "
                                  "that a tile_input or a tile_update may have 1"};
    }
    if (Array::mode == access_mode::read_write && array.tiles().has_halo()) {
      throw std::invalid_argument{"a tile_update cannot have a halo, here " +
                                  to_string(array.tiles().halo()) +
                                  ", because a step would read what other steps write; use a "
                                  "tile_input and a tile_output over separate arrays"};
    }
  }

  template <class Written, class Other>
  void check_overlap(const Written& written, const Other& other) const {
    if (Written::mode == access_mode::read_only) return;
    if (static_cast<const void*>(&written) == &other) return;
    const auto a = internals::of(written);
    const auto b = internals::of(other);
    if (!overlap(a.access, b.access)) return;
    const bool in_place = Written::mode == access_mode::overwrite &&
                          Other::mode == access_mode::read_only && !other.tiles().has_halo() &&
                          a.access.all_bytes() == b.access.all_bytes() && a.strides == b.strides &&
                          written.tiles().extents() == other.tiles().extents() &&
                          written.tiles().tile_extents() == other.tiles().tile_extents();
    if (!in_place) refuse_overlap();
    // The input's pad knows nothing of the output's pushes.
    if (order_) refuse_repeats("an output over its input cannot do; use a tile_update");
  }

  template <class Array>
  void check_shared(const Array& array) const {
    if (Array::mode == access_mode::read_only) return;
    if (order_) refuse_repeats("several policies would write at once");
    if (array.tiles().grid() == grid_) return;
    throw std::invalid_argument{
        "several policies cannot share a tile_update that has one tile along an axis, because each "
        "would update a copy of its own; give it a tile for each step, or use one policy"};
  }

  void refuse_repeats(const char* which) const {
    std::map<std::size_t, bool> visited;
    for (const std::size_t index : *order_) {
      if (!std::exchange(visited[index], true)) continue;
      throw std::invalid_argument{"the order repeats tile " + std::to_string(index) + ", which " +
                                  which};
    }
  }

  [[noreturn]] static void refuse_overlap() {
    throw std::invalid_argument{
        "for_each_tile would write an array that overlaps another with a halo or other tiles, so "
        "the result would depend on the order of the copies; write to a separate array"};
  }

  std::optional<std::span<const std::size_t>> order_;
  coordinates<Rank> grid_ = coordinates<Rank>::all(1);
  std::size_t steps_ = 0;
  std::size_t group_ = 1;
  std::atomic<std::size_t>* next_ = nullptr;
  std::size_t ahead_ = 0;
  std::vector<std::size_t> taken_;
};

}  // namespace seam::detail
