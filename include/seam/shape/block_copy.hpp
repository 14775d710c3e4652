#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>

namespace seam {

/// Where one side of a `block_copy` lies.
struct block_place {
  std::size_t offset = 0;  ///< In bytes, of the block whose number is 0.
  /// The number of each block, all below 2^32. If there are none, the blocks are 0, 1, 2 and so on.
  std::span<const std::uint64_t> numbers{};
};

/// A copy of scattered blocks of one size, as a driver or a link is given it. No byte is written
/// twice, or both read and written. The numbers are valid only during the call.
struct block_copy {
  block_place to;               ///< The target.
  block_place from;             ///< The source.
  std::size_t block_bytes = 0;  ///< Never 0, and less than 1 MiB.
  std::size_t count = 0;        ///< Never 0.

  /// The copy of `blocks` of these blocks, from the one at `first`.
  [[nodiscard]] constexpr block_copy part(std::size_t first, std::size_t blocks) const noexcept {
    const auto of = [&](const block_place& side) -> block_place {
      if (side.numbers.empty()) return {side.offset + first * block_bytes};
      return {side.offset, side.numbers.subspan(first, blocks)};
    };
    return {of(to), of(from), block_bytes, blocks};
  }

  /// Calls `visit(to_offset, from_offset)` with the start of each block.
  template <std::invocable<std::size_t, std::size_t> Visit>
  void for_each_block(Visit&& visit) const {
    const auto start = [this](const block_place& side, std::size_t i) {
      const auto number = side.numbers.empty() ? i : static_cast<std::size_t>(side.numbers[i]);
      return side.offset + number * block_bytes;
    };
    for (std::size_t i = 0; i < count; ++i) visit(start(to, i), start(from, i));
  }
};

}  // namespace seam
