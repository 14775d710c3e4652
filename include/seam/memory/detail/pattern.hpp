#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include <seam/shape/size.hpp>

// Fills memory with a pattern of any length, on the host or on a device.
namespace seam::detail {

/// Whether all the bytes of `pattern` are alike.
inline bool is_one_byte(std::span<const std::byte> pattern) noexcept {
  return std::memcmp(pattern.data(), pattern.data() + 1, pattern.size() - 1) == 0;
}

/// Extends a prefix of `done` bytes to `bytes`, by calls of `copy(offset, count)`, each of which
/// copies the first `count` bytes to `offset`. The count doubles until it reaches `enough`.
template <class Copy>
void repeat_prefix(std::size_t done, std::size_t bytes, Copy copy, std::size_t enough = max_bytes) {
  for (std::size_t step = done; done < bytes;) {
    const std::size_t count = std::min(bytes - done, step);
    copy(done, count);
    done += count;
    if (step < enough) step = done;
  }
}

/// Repeats `pattern` over `into`, which is at least as long.
inline void repeat_pattern(std::span<std::byte> into, std::span<const std::byte> pattern) noexcept {
  constexpr std::size_t cached_bytes = 16384;
  if (pattern.size() == 1) {
    std::memset(into.data(), static_cast<int>(pattern[0]), into.size());
    return;
  }
  std::memmove(into.data(), pattern.data(), pattern.size());
  const auto copy = [=](std::size_t at, std::size_t count) {
    std::memcpy(&into[at], into.data(), count);
  };
  repeat_prefix(pattern.size(), into.size(), copy, cached_bytes);
}

}  // namespace seam::detail
