#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <seam/memory/detail/array_bytes.hpp>
#include <seam/shape/coordinates.hpp>
#include <seam/shape/tile_shape.hpp>
#include <seam/shape/tiling.hpp>

// Finds where in an array a tile lies. `array` is all of the array, and `strides` count bytes.
namespace seam::detail {

/// The bytes of a box of elements. Above rank 2, the rows between its planes are included.
template <std::size_t Rank>
array_bytes box_bytes(const array_bytes& array, const coordinates<Rank>& strides,
                      const coordinates<Rank>& origin, const coordinates<Rank>& size) noexcept {
  array_bytes box{array.id, array.begin, array.begin + strides[Rank - 1]};
  for (std::size_t d = 0; d < Rank; ++d) {
    box.begin += origin[d] * strides[d];
    box.end += (origin[d] + size[d] - 1) * strides[d];
  }
  if constexpr (Rank > 1) {
    for (std::size_t d = 0; d + 2 < Rank; ++d) {
      if (strides[d] % strides[Rank - 2] != 0) return box;
    }
    box.pitch = strides[Rank - 2];
    box.width = size[Rank - 1] * strides[Rank - 1];
  }
  return box;
}

/// The bytes that a pull reads. A halo that wraps round an axis counts as all of that axis.
template <std::size_t Rank>
array_bytes pulled_bytes(const array_bytes& array, const coordinates<Rank>& strides,
                         const tiling<Rank>& tiles, const tile_shape<Rank>& shape) noexcept {
  coordinates<Rank> origin = shape.origin();
  coordinates<Rank> size = shape.interior();
  for (std::size_t d = 0; d < Rank; ++d) {
    const std::size_t halo = shape.halo()[d];
    const std::size_t before = std::min(halo, origin[d]);
    const std::size_t after = std::min(halo, tiles.extents()[d] - origin[d] - size[d]);
    const bool wraps =
        tiles.boundary_rules()[d] == boundary::wrap && std::min(before, after) < halo;
    origin[d] = wraps ? 0 : origin[d] - before;
    size[d] = wraps ? tiles.extents()[d] : before + size[d] + after;
  }
  return box_bytes(array, strides, origin, size);
}

/// The numbers [first, last) of consecutive tiles.
struct tile_run {
  std::size_t first = 0;
  std::size_t last = 0;
};

/// Tiles whose interiors together hold all that `part` shares with the array, which is not nothing.
template <std::size_t Rank>
tile_run tiles_covering(const array_bytes& array, const coordinates<Rank>& strides,
                        const tiling<Rank>& tiles, const array_bytes& part) noexcept {
  const auto band_of = [&](std::uint64_t place) {
    const std::size_t row = std::min((place - array.begin) / strides[0], tiles.extents()[0] - 1);
    return row / tiles.tile_extents()[0];
  };
  const std::size_t band = tiles.count() / tiles.grid()[0];
  return {band_of(std::max(part.begin, array.begin)) * band, (band_of(part.end - 1) + 1) * band};
}

}  // namespace seam::detail
