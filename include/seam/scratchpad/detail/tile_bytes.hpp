#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <seam/memory/detail/array_bytes.hpp>
#include <seam/shape/coordinates.hpp>
#include <seam/shape/tile_shape.hpp>
#include <seam/shape/tiling.hpp>

// Finds where in an array a tile lies. `array` is all of the array.
namespace seam::detail {

/// How an array's elements are stored. Two arrays of the same bytes and extents for which this is
/// equal have each element in the same place.
template <std::size_t Rank>
struct stored_strides {
  coordinates<Rank> bytes;
  /// If the elements are not in row-major order, the object of the host side that finds them. Each
  /// tile then counts as all of the array.
  const void* scattered_by = nullptr;

  bool operator==(const stored_strides&) const = default;
};

/// The bytes of a box of elements. Above rank 2, the rows between its planes are included.
template <std::size_t Rank>
array_bytes box_bytes(const array_bytes& array, const stored_strides<Rank>& stored,
                      const coordinates<Rank>& origin, const coordinates<Rank>& size) noexcept {
  if (stored.scattered_by != nullptr) return array;
  const coordinates<Rank>& strides = stored.bytes;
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
array_bytes pulled_bytes(const array_bytes& array, const stored_strides<Rank>& stored,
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
  return box_bytes(array, stored, origin, size);
}

/// The numbers [first, last) of consecutive tiles.
struct tile_run {
  std::size_t first = 0;
  std::size_t last = 0;
};

/// Tiles whose interiors together hold all that `part` shares with the array, which is not nothing.
/// Outside the tiles' region, any halo that reaches `part` also reaches one of these.
template <std::size_t Rank>
tile_run tiles_covering(const array_bytes& array, const stored_strides<Rank>& stored,
                        const tiling<Rank>& tiles, const array_bytes& part) noexcept {
  const std::size_t top = tiles.region_origin()[0];
  const std::size_t rows = tiles.region_extents()[0];
  // A halo may wrap round into the rows beyond the region's other end.
  const bool wraps = tiles.boundary_rule() == boundary::wrap && rows != tiles.extents()[0];
  if (stored.scattered_by != nullptr || wraps) return {0, tiles.count()};
  const auto band_of = [&](std::uint64_t place) {
    const std::size_t row = (place - array.begin) / stored.bytes[0];
    return (std::clamp(row, top, top + rows - 1) - top) / tiles.tile_extents()[0];
  };
  const std::size_t band = tiles.count() / tiles.grid()[0];
  return {band_of(std::max(part.begin, array.begin)) * band, (band_of(part.end - 1) + 1) * band};
}

}  // namespace seam::detail
