#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "support/noise.hpp"

namespace seam::bench {

using block_id = std::uint32_t;

enum class direction : unsigned char { up, down };

/// Blocks that go between a host array and a device array, from and to places of their own.
struct block_move {
  [[nodiscard]] std::size_t count() const { return host_ids.size(); }
  [[nodiscard]] std::size_t block_bytes() const { return length * sizeof(word); }

  /// The same for `blocks` of them, from the one at `first`.
  [[nodiscard]] block_move part(std::size_t first, std::size_t blocks) const {
    return {way, length, host, host_ids.subspan(first, blocks), device_ids.subspan(first, blocks)};
  }

  direction way;
  std::size_t length;  ///< The words of a block: a power of two, and at least 16.
  std::span<word> host;
  std::span<const block_id> host_ids;
  std::span<const block_id> device_ids;
};

/// Makes the move, and returns when every block has arrived.
using block_mover = std::function<void(const block_move&)>;

}  // namespace seam::bench
