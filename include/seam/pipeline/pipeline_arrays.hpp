#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>

#include <seam/scratchpad/tiled_array.hpp>

namespace seam {
namespace detail {

/// From a step's place in the pipeline's grid to a tile of one array.
template <std::size_t Rank>
using tile_map = std::function<tile_id<Rank>(const coordinates<Rank>&)>;

template <class Map, std::size_t Rank>
concept maps_steps = std::is_invocable_r_v<tile_id<Rank>, Map&, const coordinates<Rank>&>;

/// What the three kinds of array in a pipeline have in common.
template <class T, std::size_t Rank>
class stepped_array : public tiled_array<T, Rank> {
 public:
  using tiled_array<T, Rank>::tiled_array;

  /// Each step has the tile that `map` returns for the step's place in the grid.
  template <tile_source Source, maps_steps<Rank> Map>
  stepped_array(Source&& source, const tiling<Rank>& tiles, Map map)
      : tiled_array<T, Rank>{std::forward<Source>(source), tiles}, map_{std::move(map)} {}

  /// The same with the value for `boundary::constant`.
  template <tile_source Source, maps_steps<Rank> Map>
  stepped_array(Source&& source, const tiling<Rank>& tiles, const std::type_identity_t<T>& constant,
                Map map)
      : tiled_array<T, Rank>{std::forward<Source>(source), tiles, constant}, map_{std::move(map)} {}

  /// Empty if each step has the tile at its own place.
  friend const tile_map<Rank>& map_of(const stepped_array& array) noexcept { return array.map_; }

 private:
  tile_map<Rank> map_;
};

}  // namespace detail

/// An array whose tiles a pipeline fetches, and never writes back. It is made as a `tiled_array`
/// is. A last argument may map each step's `coordinates` in the grid to the place or number of a
/// tile.
///
/// After a constant, the map comes fourth. The arrays without a map give the grid of steps; if all
/// have one, the first array does. An input's map may repeat tiles. The pipeline keeps 8 bytes of
/// each map for each step.
template <class T, std::size_t Rank>
struct tile_input : detail::stepped_array<const T, Rank> {
  using detail::stepped_array<const T, Rank>::stepped_array;
  static constexpr access_mode mode = access_mode::read_only;  ///< What happens to its tiles.
};

/// An array whose tiles a pipeline writes without fetching them. An `overwrite` guard finds zeros,
/// any other has the tile fetched after all, and a tile without a guard stays as it was. It takes a
/// map as `tile_input` does, but no two steps may have one tile.
template <class T, std::size_t Rank>
struct tile_output : detail::stepped_array<T, Rank> {
  static_assert(!std::is_const_v<T>,
                "seam: a tile_output cannot be const data, a box_source without write(box, first), "
                "or a chunk store without write_chunk(index, span<const T>)");
  using detail::stepped_array<T, Rank>::stepped_array;
  static constexpr access_mode mode = access_mode::overwrite;  ///< What happens to its tiles.
};

/// An array whose tiles a pipeline fetches and writes back: work in place, or a reduction's result.
/// It takes a map as `tile_output` does.
template <class T, std::size_t Rank>
struct tile_update : detail::stepped_array<T, Rank> {
  static_assert(!std::is_const_v<T>,
                "seam: a tile_update cannot be const data, a box_source without write(box, first), "
                "or a chunk store without write_chunk(index, span<const T>)");
  using detail::stepped_array<T, Rank>::stepped_array;
  static constexpr access_mode mode = access_mode::read_write;  ///< What happens to its tiles.
};

/// Deduces the element from the source.
template <class Source, std::size_t Rank, class... Rest>
tile_input(Source&&, const tiling<Rank>&, const Rest&...)
    -> tile_input<std::remove_const_t<detail::source_element_t<Source>>, Rank>;

/// Deduces the element from the source.
template <class Source, std::size_t Rank, class... Rest>
tile_output(Source&&, const tiling<Rank>&, const Rest&...)
    -> tile_output<detail::source_element_t<Source>, Rank>;

/// Deduces the element from the source.
template <class Source, std::size_t Rank, class... Rest>
tile_update(Source&&, const tiling<Rank>&, const Rest&...)
    -> tile_update<detail::source_element_t<Source>, Rank>;

namespace detail {

/// A `tile_input`, a `tile_output` or a `tile_update`.
template <class Array>
concept pipeline_array = requires(const Array& array) {
  array.tiles();
  { Array::mode } -> std::convertible_to<access_mode>;
};

}  // namespace detail

}  // namespace seam
