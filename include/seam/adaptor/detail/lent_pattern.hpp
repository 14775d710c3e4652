#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include <seam/memory/detail/pattern.hpp>
#include <seam/shape/size.hpp>

// The pattern that the host's copy of lent bytes holds. As a float or a double it is a signalling
// NaN, so that even adding 0 to it changes it and is detected. As an integer it is a value that no
// program is likely to store. The exception is a float in the upper half of a word: that has to be
// a quiet NaN, for the double to be a signalling one.
namespace seam::detail {

inline constexpr std::uint64_t lent_pattern = 0xFFF5'A5A5'FFA5'A5A5;

inline std::byte lent_byte_at(const std::byte* address) noexcept {
  return reinterpret_cast<const std::byte*>(
      &lent_pattern)[address_of(address) % sizeof lent_pattern];
}

inline void set_lent_pattern(std::span<std::byte> lent) noexcept {
  const auto first = lent.first(std::min(lent.size(), sizeof lent_pattern));
  for (std::byte& each : first) each = lent_byte_at(&each);
  repeat_pattern(lent, first);
}

/// The first byte that has changed since `set_lent_pattern`, or null.
inline const std::byte* first_touched(std::span<const std::byte> lent) noexcept {
  constexpr std::size_t period = sizeof lent_pattern;
  if (lent.size() > period && std::memcmp(lent.data(), &lent[period], lent.size() - period) == 0) {
    lent = lent.first(period);
  }
  for (const std::byte& each : lent) {
    if (each != lent_byte_at(&each)) return &each;
  }
  return nullptr;
}

}  // namespace seam::detail
