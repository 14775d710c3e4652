#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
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

/// Fills `piece` with the pull's image from `offset`.
inline void gather_piece(const transfer& pull, std::size_t offset, std::span<std::byte> piece) {
  constexpr std::size_t page = 4096;
  std::uintptr_t previous = 0;
  pull.gather(offset, piece, [&](std::byte* to, const std::byte* from, std::size_t bytes) {
    if (bytes < shortest_streamed_row) {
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
    bulk_store_unfenced(to, from, bytes);
  });
  store_fence();
}

/// Writes `piece`, the push's image from `offset`, to the array.
inline void scatter_piece(const transfer& push, std::size_t offset,
                          std::span<const std::byte> piece) {
  // A small array is likely to be read next, and should stay cached.
  const bool large = push.array().size() > (std::size_t{8} << 20);
  push.scatter(offset, piece, [=](std::byte* to, const std::byte* from, std::size_t bytes) {
    if (!large || bytes < shortest_streamed_row) {
      std::memcpy(to, from, bytes);
      return;
    }
    bulk_store_unfenced(to, from, bytes);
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
