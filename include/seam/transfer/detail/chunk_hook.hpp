#pragma once

#include <cstddef>
#include <span>

namespace seam::detail {

/// One axis of the tiles that are about to be moved. All but `block` count elements.
struct tiled_axis {
  std::size_t origin = 0;  ///< Where the region that the tiles cover starts.
  std::size_t extent = 0;  ///< Of that region.
  std::size_t tile = 0;    ///< Without the halo.
  std::size_t halo = 0;
  /// The tiles of a *block*. A pipeline visits the blocks in row-major order, and the tiles of each
  /// in row-major order. A block is at least as large as a chunk.
  std::size_t block = 1;
};

/// What an array that is stored in chunks and the pads over it tell each other. Any thread may
/// call.
class chunk_hook {
 public:
  /// Of the array. A tiling with other extents makes no use of the hook.
  [[nodiscard]] virtual std::span<const std::size_t> extents() const noexcept = 0;
  /// Of one chunk. None is 0.
  [[nodiscard]] virtual std::span<const std::size_t> chunk_extents() const noexcept = 0;
  /// How often a chunk has been decoded that had been decoded before. It never goes down.
  [[nodiscard]] virtual std::size_t decoded_again() const noexcept = 0;
  /// Called as a pad or a pipeline starts, perhaps more than once. At most `slot_count` tiles are
  /// on their way at once, and there is at least one tile.
  virtual void expect_tiles(std::span<const tiled_axis> axes, std::size_t slot_count) noexcept = 0;
  /// Called as a copy starts that will write so many elements of a box.
  virtual void expect_copy(std::size_t elements) noexcept = 0;

 protected:
  ~chunk_hook() = default;
};

}  // namespace seam::detail
