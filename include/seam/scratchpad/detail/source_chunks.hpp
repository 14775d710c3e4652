#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include <seam/scratchpad/tiled_array.hpp>
#include <seam/transfer/detail/chunk_hook.hpp>

// The tiles of a source that is stored in chunks.
namespace seam::detail {

/// Null unless the source has chunks, and the tiling has its extents.
template <class T, std::size_t Rank>
chunk_hook* chunks_of(const tiled_array<T, Rank>& array) noexcept {
  chunk_hook* const chunks = internals::of(array).access.chunks;
  if (chunks == nullptr || chunks->extents().size() != Rank || array.tiles().count() == 0) {
    return nullptr;
  }
  for (std::size_t d = 0; d < Rank; ++d) {
    if (chunks->extents()[d] != array.tiles().extents()[d]) return nullptr;
  }
  return chunks;
}

/// How many tiles it takes to span a chunk, on each axis. It is 1 if the source has no chunks.
template <class T, std::size_t Rank>
coordinates<Rank> tiles_per_chunk(const tiled_array<T, Rank>& array) noexcept {
  auto counts = coordinates<Rank>::all(1);
  const chunk_hook* const chunks = chunks_of(array);
  for (std::size_t d = 0; chunks != nullptr && d < Rank; ++d) {
    counts[d] = std::min((chunks->chunk_extents()[d] - 1) / array.tiles().tile_extents()[d] + 1,
                         array.tiles().grid()[d]);
  }
  return counts;
}

/// Tells a source that has chunks that its tiles will be visited in blocks of `block` tiles.
template <class T, std::size_t Rank>
void announce_tiles(const tiled_array<T, Rank>& array, const coordinates<Rank>& block,
                    std::size_t slot_count) noexcept {
  chunk_hook* const chunks = chunks_of(array);
  if (chunks == nullptr) return;
  const tiling<Rank>& tiles = array.tiles();
  std::array<tiled_axis, Rank> axes;
  for (std::size_t d = 0; d < Rank; ++d) {
    axes[d] = {tiles.region_origin()[d], tiles.region_extents()[d], tiles.tile_extents()[d],
               tiles.halo()[d], std::min(block[d], tiles.grid()[d])};
  }
  chunks->expect_tiles(axes, slot_count);
}

}  // namespace seam::detail
