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

/// Shorter rows are mostly partial lines, which streaming stores write badly.
inline constexpr std::size_t shortest_streamed_row = 8 * line_bytes;
/// The hardware does not prefetch across pages.
inline constexpr std::size_t longest_prefetch = 4096;

inline void prefetch(std::uintptr_t start, std::size_t bytes) noexcept {
  for (std::size_t at = 0; at < bytes; at += line_bytes) {
    __builtin_prefetch(reinterpret_cast<const void*>(start + at), 0, 2);
  }
}

/// A small array is likely to be read next, and should stay cached.
inline bool is_worth_streaming_to(const transfer& push) noexcept {
  return push.array().size() > (std::size_t{8} << 20);
}

/// Fills `piece` with the pull's image from `offset`.
inline void gather_piece(const transfer& pull, std::size_t offset, std::span<std::byte> piece) {
  std::uintptr_t previous = 0;
  pull.gather(offset, piece, [&](std::byte* to, const std::byte* from, std::size_t bytes) {
    if (bytes < shortest_streamed_row) return plain_copy{}(to, from, bytes);
    if (bytes <= longest_prefetch) {
      prefetch(2 * address_of(from) - std::exchange(previous, address_of(from)), bytes);
    }
    bulk_store_unfenced(to, from, bytes);
  });
}

/// Writes `piece`, the push's image from `offset`, to the array.
inline void scatter_piece(const transfer& push, std::size_t offset,
                          std::span<const std::byte> piece) {
  const bool streams = is_worth_streaming_to(push);
  push.scatter(offset, piece, [=](std::byte* to, const std::byte* from, std::size_t bytes) {
    if (!streams || bytes < shortest_streamed_row) return plain_copy{}(to, from, bytes);
    bulk_store_unfenced(to, from, bytes);
  });
}

/// Either of those, for short blocks in memory. Each block misses the cache, and the processor
/// overlaps the more misses the fewer instructions lie between them. So this loop is all there is.
inline void move_blocks(const transfer& job, const block_list& blocks, std::size_t offset,
                        std::span<std::byte> piece) noexcept {
  const std::span<const std::uint64_t> numbers = blocks.numbers();
  const std::size_t each = blocks.block_bytes();
  std::byte* const array = job.array().data();
  const bool gathers = job.is_pull();
  const bool streams = gathers || is_worth_streaming_to(job);
  const std::size_t ahead = each < shortest_streamed_row ? 8 : 2;
  const std::size_t fetched = std::min(each, longest_prefetch);
  const copy_isa isa = best_copy_isa();
  std::size_t skipped = offset % each;
  for (std::size_t i = offset / each; !piece.empty(); ++i, skipped = 0) {
    const std::size_t bytes = std::min(each - skipped, piece.size());
    std::byte* const block = array + static_cast<std::size_t>(numbers[i]) * each + skipped;
    std::byte* const to = gathers ? piece.data() : block;
    const std::byte* const from = gathers ? block : piece.data();
    const bool whole_lines = streams && (address_of(to) | bytes) % line_bytes == 0;
    const bool cached = !whole_lines && (!streams || bytes < shortest_streamed_row);
    if ((gathers || cached) && i + ahead < numbers.size()) {
      prefetch(address_of(array) + static_cast<std::size_t>(numbers[i + ahead]) * each, fetched);
    }
    if (whole_lines) {
      store_lines(to, from, bytes / line_bytes, isa);
    } else {
      cached ? plain_copy{}(to, from, bytes) : streaming_store_unfenced(to, from, bytes, isa);
    }
    piece = piece.subspan(bytes);
  }
}

/// Gathers or scatters, and returns the failure, which host memory cannot have.
inline std::exception_ptr move_piece(const transfer& job, std::size_t offset,
                                     std::span<std::byte> piece) noexcept {
  const trace_range range{"copy piece", piece.size()};
  constexpr std::size_t long_run = std::size_t{256} << 10U;
  const block_list* const blocks = job.array().empty() ? nullptr : blocks_of(job);
  std::exception_ptr failure = failure_of([&] {
    if (blocks != nullptr && internals::of(job).runs->run_bytes() < long_run) {
      return move_blocks(job, *blocks, offset, piece);
    }
    job.is_pull() ? gather_piece(job, offset, piece) : scatter_piece(job, offset, piece);
  });
  store_fence();
  return failure;
}

}  // namespace seam::detail
