#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <seam/platform/processor.hpp>

// Copies of any range, made of the processor's copies of whole lines.
namespace seam::detail {

/// How far into its line an address lies.
inline std::size_t offset_in_line(const void* address) noexcept {
  return reinterpret_cast<std::uintptr_t>(address) % line_bytes;
}

/// How many of `bytes` at `address` come before the next line boundary.
inline std::size_t head_bytes(const void* address, std::size_t bytes) noexcept {
  const std::size_t gap = (line_bytes - offset_in_line(address)) % line_bytes;
  return gap < bytes ? gap : bytes;
}

/// `streaming_store` without its fence, for callers that fence once after many rows.
inline void streaming_store_unfenced(std::byte* to, const std::byte* from, std::size_t bytes,
                                     copy_isa isa = best_copy_isa()) noexcept {
  const std::size_t head = head_bytes(to, bytes);
  const std::size_t tail = (bytes - head) % line_bytes;
  if (head != 0) store_within_line(to, from, head);
  store_lines(to + head, from + head, (bytes - head) / line_bytes, isa);
  if (tail != 0) store_within_line(to + bytes - tail, from + bytes - tail, tail);
}

/// `streaming_store_unfenced` from memory to memory. It does not write in order, so it does not
/// suit a device's write-combined memory.
inline void bulk_store_unfenced(std::byte* to, const std::byte* from, std::size_t bytes,
                                copy_isa isa = best_copy_isa()) noexcept {
  std::size_t done = head_bytes(to, bytes);
  if (done != 0) std::memcpy(to, from, done);
  for (; bytes - done >= interleaved_bytes; done += interleaved_bytes) {
    store_pages(to + done, from + done, isa);
  }
  streaming_store_unfenced(to + done, from + done, bytes - done, isa);
}

/// A ragged end is fetched as its whole line: that cannot fault, and it crosses the bus once where
/// ordinary loads would cross it once each.
inline void load_within_line(std::byte* to, const std::byte* from, std::size_t bytes,
                             copy_isa isa) noexcept {
  if (bytes == 0) return;
  if (isa == copy_isa::portable) {
    std::memcpy(to, from, bytes);
    return;
  }
  alignas(line_bytes) std::byte line[line_bytes];
  const std::size_t skew = offset_in_line(from);
  load_lines(line,
             reinterpret_cast<const std::byte*>(reinterpret_cast<std::uintptr_t>(from) - skew), 1,
             isa);
  std::memcpy(to, line + skew, bytes);
}

inline void streaming_load_unfenced(std::byte* to, const std::byte* from, std::size_t bytes,
                                    copy_isa isa = best_copy_isa()) noexcept {
  const std::size_t head = head_bytes(from, bytes);
  const std::size_t tail = (bytes - head) % line_bytes;
  load_within_line(to, from, head, isa);
  load_lines(to + head, from + head, (bytes - head) / line_bytes, isa);
  load_within_line(to + bytes - tail, from + bytes - tail, tail, isa);
}

}  // namespace seam::detail
