#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <utility>

#include <seam/platform/streaming_copy.hpp>
#include <seam/platform/trace.hpp>
#include <seam/shape/size.hpp>
#include <seam/transfer/transfer.hpp>

// How a thread copies between an array and a ring.
namespace seam::detail {

inline constexpr std::size_t shortest_streamed_row = 8 * line_bytes;

inline void prefetch(std::uintptr_t start, std::size_t bytes) noexcept {
  for (std::size_t at = 0; at < bytes; at += line_bytes) {
    __builtin_prefetch(reinterpret_cast<const void*>(start + at), 0, 2);
  }
}

/// Fetches a block that comes soon after the image's byte `at`. The hardware cannot foresee it.
inline void prefetch_block(const transfer& job, const block_list& blocks, std::size_t at) noexcept {
  constexpr std::size_t page = 4096;
  const std::size_t each = blocks.block_bytes();
  const std::size_t ahead = at / each + (each < shortest_streamed_row ? 8 : 2);
  if (ahead >= blocks.numbers().size()) return;
  prefetch(
      address_of(job.array().data()) + static_cast<std::size_t>(blocks.numbers()[ahead]) * each,
      std::min(each, page));
}

/// Streaming stores write partial lines badly, and a short row is mostly those unless it has none.
inline bool suits_streaming(const std::byte* to, std::size_t bytes) noexcept {
  return bytes >= shortest_streamed_row || (address_of(to) | bytes) % line_bytes == 0;
}

/// Fills `piece` with the pull's image from `offset`.
inline void gather_piece(const transfer& pull, std::size_t offset, std::span<std::byte> piece) {
  constexpr std::size_t page = 4096;
  const block_list* const blocks = blocks_of(pull);
  std::uintptr_t previous = 0;
  pull.gather(offset, piece, [&](std::byte* to, const std::byte* from, std::size_t bytes) {
    if (blocks != nullptr) {
      prefetch_block(pull, *blocks, offset + static_cast<std::size_t>(to - piece.data()));
    } else if (bytes >= shortest_streamed_row && bytes <= page) {
      // The hardware does not prefetch across pages, and each such row lies in another.
      prefetch(2 * address_of(from) - std::exchange(previous, address_of(from)), bytes);
    }
    suits_streaming(to, bytes) ? bulk_store_unfenced(to, from, bytes)
                               : plain_copy{}(to, from, bytes);
  });
  store_fence();
}

/// Writes `piece`, the push's image from `offset`, to the array.
inline void scatter_piece(const transfer& push, std::size_t offset,
                          std::span<const std::byte> piece) {
  // A small array is likely to be read next, and should stay cached.
  const bool large = push.array().size() > (std::size_t{8} << 20);
  push.scatter(offset, piece, [=](std::byte* to, const std::byte* from, std::size_t bytes) {
    large&& suits_streaming(to, bytes) ? bulk_store_unfenced(to, from, bytes)
                                       : plain_copy{}(to, from, bytes);
  });
  store_fence();
}

/// Gathers or scatters, and returns the failure, which host memory cannot have.
inline std::exception_ptr move_piece(const transfer& job, std::size_t offset,
                                     std::span<std::byte> piece) noexcept {
  const trace_range range{"copy piece", piece.size()};
  return failure_of([&] {
    job.is_pull() ? gather_piece(job, offset, piece) : scatter_piece(job, offset, piece);
  });
}

}  // namespace seam::detail
