#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <seam/pipeline/detail/step_order.hpp>
#include <seam/pipeline/pipeline_arrays.hpp>
#include <seam/pipeline/pipeline_options.hpp>
#include <seam/scratchpad/detail/source_chunks.hpp>

namespace seam::detail {

/// Whether the array lies in host memory with no gaps.
template <class T, std::size_t Rank>
bool is_dense(const tiled_array<T, Rank>& array) noexcept {
  const host_side access = internals::of(array).access;
  return access.host != nullptr && access.bytes == volume(array.tiles().extents()) * sizeof(T);
}

/// The steps of a pipeline, and the tile that each array has at each. An array with one tile in a
/// dimension is broadcast along it, unless it has a map.
template <std::size_t Rank>
class pipeline_plan {
 public:
  /// It knows the arrays by their addresses from then on.
  template <class... Arrays>
  pipeline_plan(const std::tuple<Arrays...>& arrays, const pipeline_options& options,
                bool may_group)
      : order_{
            std::apply([&](const auto&... each) { return order_for(options, each...); }, arrays)} {
    std::apply(
        [this](const auto&... each) {
          (check_halo(each), ...);
          (apply_map(each), ...);
          const auto check_against_all = [&](const auto& one) { (check_overlap(one, each), ...); };
          (check_against_all(each), ...);
        },
        arrays);
    if (!order_.is_given() && options.slot_count() == 0 && may_group && maps_.empty()) {
      group_ = order_.size() / fewest_groups;
      std::apply([this](const auto&... each) { (this->limit_group(each), ...); }, arrays);
      group_ = std::max<std::size_t>(group_, 1);
    }
  }

  /// Of a plan that is shared, the steps that this copy has taken so far.
  [[nodiscard]] std::size_t steps() const noexcept {
    return next_ != nullptr ? taken_.size() : order_.size();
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
      if (taken >= order_.size()) break;
      taken_.push_back(taken);
    }
    return step < steps();
  }

  /// How many neighbouring tiles move as one. A transfer costs some microseconds whatever its size.
  [[nodiscard]] std::size_t group() const noexcept { return group_; }

  void ungroup() noexcept { group_ = 1; }

  /// Whether the steps visit every place in the grid.
  [[nodiscard]] bool visits_all() const noexcept { return !order_.is_given() && next_ == nullptr; }

  /// The blocks of places that the steps go through, unless the user gave an order.
  [[nodiscard]] const coordinates<Rank>& block() const noexcept { return order_.block(); }

  /// Whether an array with this grid may come back to a tile that it has left.
  [[nodiscard]] bool revisits(const coordinates<Rank>& grid) const noexcept {
    return order_.is_given() || grid != order_.grid();
  }

  /// What the array's map gave each step, for `tile_at`. Null if it has no map.
  template <class T>
  [[nodiscard]] const std::size_t* mapped(const tiled_array<T, Rank>& array) const noexcept {
    for (const mapped_tiles& each : maps_) {
      if (each.array == &array) return each.tiles->data();
    }
    return nullptr;
  }

  [[nodiscard]] std::size_t tile_at(std::size_t step, const coordinates<Rank>& grid,
                                    const std::size_t* mapped) const noexcept {
    if (group_ != 1) return step / group_;
    if (next_ != nullptr) step = taken_[step];
    if (mapped != nullptr) return mapped[step];
    const coordinates<Rank>& places = order_.grid();
    std::size_t rest = order_[step];
    if (grid == places) return rest;
    std::size_t index = 0;
    for (std::size_t d = Rank, weight = 1; d-- > 0; rest /= places[d], weight *= grid[d]) {
      index += rest % places[d] % grid[d] * weight;
    }
    return index;
  }

 private:
  struct mapped_tiles {
    const void* array;
    std::shared_ptr<const std::vector<std::size_t>> tiles;  // Copies of the plan share them.
  };

  static constexpr std::size_t group_bytes = std::size_t{4} << 20;
  /// With fewer groups, the first upload and the last download would overlap with too little.
  static constexpr std::size_t fewest_groups = 16;

  /// Tiles can be grouped if each lies in a slot just as it does in a group's slot, and as aligned.
  template <class Array>
  void limit_group(const Array& array) {
    const tiling<Rank>& tiles = array.tiles();
    const std::size_t bytes = tiles.slot_size() * sizeof(typename Array::element_type);
    const bool bands = order_.size() != 0 && tiles.grid()[0] == order_.size() &&
                       tiles == tiling<Rank>{tiles.extents(), tiles.tile_extents()};
    const bool groups = bands && bytes % 256 == 0 && is_dense(array);
    group_ = groups ? std::min(group_, group_bytes / bytes) : 1;
  }

  /// The arrays without a map give the grid, or else the first array does. Steps that share a
  /// chunk of one of them come together.
  template <class First, class... Rest>
  static step_order<Rank> order_for(const pipeline_options& options, const First& first,
                                    const Rest&... rest) {
    if (map_of(first) && (map_of(rest) && ...)) {
      return {first.tiles().grid(), coordinates<Rank>::all(1), options.order};
    }
    auto grid = coordinates<Rank>::all(1);
    auto block = grid;
    const auto widen = [&](const auto& array) {
      for (std::size_t d = 0; !map_of(array) && d < Rank; ++d) {
        if (grid[d] == 1) grid[d] = array.tiles().grid()[d];
        block[d] = std::max(block[d], tiles_per_chunk(array)[d]);
      }
    };
    const auto check = [&](const auto& array) {
      check_grids(array, first);
      (check_grids(array, rest), ...);
    };
    widen(first), (widen(rest), ...);
    check(first), (check(rest), ...);
    return {grid, block, options.order};
  }

  template <class Array, class Other>
  static void check_grids(const Array& array, const Other& other) {
    if (map_of(array) || map_of(other)) return;
    const coordinates<Rank> grid = array.tiles().grid();
    const coordinates<Rank> others = other.tiles().grid();
    for (std::size_t d = 0; d < Rank; ++d) {
      if (grid[d] == others[d] || others[d] == 1) continue;
      if (grid[d] == 1 && Array::mode != access_mode::overwrite) continue;
      throw std::invalid_argument{
          "for_each_tile was given grids of " + to_string(grid) + " and " + to_string(others) +
          " tiles; its arrays need the same number on each axis, except that a tile_input or a "
          "tile_update may have 1; tile a region with within, or give an array a map"};
    }
  }

  template <class Array>
  void apply_map(const Array& array) {
    if (!map_of(array)) return;
    const tiled_array<typename Array::element_type, Rank>& key = array;
    maps_.push_back(
        {&key, std::make_shared<const std::vector<std::size_t>>(order_.mapped(
                   map_of(array), array.tiles(), Array::mode != access_mode::read_only))});
  }

  template <class Array>
  static void check_halo(const Array& array) {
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
                          has_same_tiles(written, other);
    if (!in_place) refuse_overlap();
    // The input's pad knows nothing of the output's pushes.
    order_.refuse_repeats("an output over its input cannot do; use a tile_update");
  }

  /// Whether every step has the same elements of two arrays that have the same extents.
  template <class Array, class Other>
  [[nodiscard]] bool has_same_tiles(const Array& array, const Other& other) const noexcept {
    const tiling<Rank>& a = array.tiles();
    const tiling<Rank>& b = other.tiles();
    bool same = a.region_origin() == b.region_origin() &&
                a.region_extents() == b.region_extents() && a.tile_extents() == b.tile_extents();
    for (std::size_t step = 0; same && !maps_.empty() && step < order_.size(); ++step) {
      same = tile_at(step, a.grid(), mapped(array)) == tile_at(step, b.grid(), mapped(other));
    }
    return same;
  }

  template <class Array>
  void check_shared(const Array& array) const {
    if (Array::mode == access_mode::read_only) return;
    order_.refuse_repeats("several policies would write at once");
    if (map_of(array) || array.tiles().grid() == order_.grid()) return;
    throw std::invalid_argument{
        "several policies cannot share a tile_update that has one tile along an axis, because each "
        "would update a copy of its own; give it a tile for each step, or use one policy"};
  }

  [[noreturn]] static void refuse_overlap() {
    throw std::invalid_argument{
        "for_each_tile would write an array that overlaps another with a halo or other tiles, so "
        "the result would depend on the order of the copies; write to a separate array"};
  }

  step_order<Rank> order_;
  std::vector<mapped_tiles> maps_;
  std::size_t group_ = 1;
  std::atomic<std::size_t>* next_ = nullptr;
  std::size_t ahead_ = 0;
  std::vector<std::size_t> taken_;
};

}  // namespace seam::detail
