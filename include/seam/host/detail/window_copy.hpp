#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include <seam/core/size.hpp>
#include <seam/host/streaming_copy.hpp>
#include <seam/scratch/transfer.hpp>

// A device reaches a line in a core's own cache at half the speed of the link. With traffic both
// ways, the arrays passing through push a window's lines out to the shared cache, which is the best
// place for them. When a lane works `alone` nothing does, so they are kept out or sent out.
namespace seam::detail {

/// Shorter rows are mostly partial lines, which streaming stores write badly.
inline constexpr std::size_t shortest_streamed_row = 8 * line_bytes;

/// Fills `piece` with the pull's image from `offset`. The array is in host memory.
inline void gather_piece(const transfer& pull, std::size_t offset, std::span<std::byte> piece,
                         bool alone) noexcept {
  constexpr std::size_t page = 4096;
  std::uintptr_t previous = 0;
  pull.gather(offset, piece, [&](std::byte* to, const std::byte* from, std::size_t bytes) {
    if (bytes < shortest_streamed_row || (bytes > page && !alone)) {
      std::memcpy(to, from, bytes);
      return;
    }
    if (bytes <= page) {
      // The hardware does not prefetch across pages, and each such row lies in another.
      const std::uintptr_t next = 2 * address_of(from) - std::exchange(previous, address_of(from));
      for (std::size_t at = 0; at < bytes; at += line_bytes) {
        __builtin_prefetch(reinterpret_cast<const void*>(next + at), 0, 2);
      }
    }
    streaming_store_unfenced(to, from, bytes);
  });
  store_fence();
}

/// Writes `piece`, the push's image from `offset`, to the array, which is in host memory.
inline void scatter_piece(const transfer& push, std::size_t offset,
                          std::span<const std::byte> piece, bool alone) noexcept {
  // A small array is likely to be read next, and should stay cached.
  const bool large = push.array().size() > (std::size_t{8} << 20);
  push.scatter(offset, piece, [=](std::byte* to, const std::byte* from, std::size_t bytes) {
    if (!large || bytes < shortest_streamed_row) {
      std::memcpy(to, from, bytes);
      return;
    }
    if (!alone) return streaming_store_unfenced(to, from, bytes);
    // In short steps, so that demoting overlaps with the stores.
    for (std::size_t at = 0, step = 0; at < bytes; at += step) {
      step = std::min(bytes - at, 16 * line_bytes - address_of(to + at) % line_bytes);
      streaming_store_unfenced(to + at, from + at, step);
      demote_lines(from + at, step);
    }
  });
  store_fence();
}

}  // namespace seam::detail
