#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include <seam/scratchpad/tiled_array.hpp>

namespace seam {

/// An array whose tiles a pipeline fetches, and never writes back.
template <class T, std::size_t Rank>
struct tile_input : tiled_array<const T, Rank> {
  using tiled_array<const T, Rank>::tiled_array;
  static constexpr access_mode mode = access_mode::read_only;  ///< What happens to its tiles.
};

/// An array whose tiles a pipeline writes without fetching them. An `overwrite` guard finds zeros,
/// any other has the tile fetched after all, and a tile without a guard stays as it was.
template <class T, std::size_t Rank>
struct tile_output : tiled_array<T, Rank> {
  static_assert(!std::is_const_v<T>, "seam: const data cannot be a pipeline's output");
  using tiled_array<T, Rank>::tiled_array;
  static constexpr access_mode mode = access_mode::overwrite;  ///< What happens to its tiles.
};

/// An array whose tiles a pipeline fetches and writes back: work in place, or a reduction's result.
template <class T, std::size_t Rank>
struct tile_update : tiled_array<T, Rank> {
  static_assert(!std::is_const_v<T>, "seam: const data cannot be updated by a pipeline");
  using tiled_array<T, Rank>::tiled_array;
  static constexpr access_mode mode = access_mode::read_write;  ///< What happens to its tiles.
};

/// Deduces the element from the source.
template <class Source, std::size_t Rank, class... Constant>
tile_input(Source&&, const tiling<Rank>&, const Constant&...)
    -> tile_input<std::remove_const_t<detail::source_element_t<Source>>, Rank>;

/// Deduces the element from the source.
template <class Source, std::size_t Rank>
tile_output(Source&&, const tiling<Rank>&) -> tile_output<detail::source_element_t<Source>, Rank>;

/// Deduces the element from the source.
template <class Source, std::size_t Rank>
tile_update(Source&&, const tiling<Rank>&) -> tile_update<detail::source_element_t<Source>, Rank>;

namespace detail {

/// A `tile_input`, a `tile_output` or a `tile_update`.
template <class Array>
concept pipeline_array = requires(const Array& array) {
  array.tiles();
  { Array::mode } -> std::convertible_to<access_mode>;
};

}  // namespace detail

}  // namespace seam
