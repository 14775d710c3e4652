#pragma once

#include <array>
#include <cstddef>
#include <stdexcept>
#include <string>

#include <seam/shape/size.hpp>

namespace seam {

namespace detail {

/// The highest rank that an array and its tiles can have.
inline constexpr std::size_t max_rank = 5;

}  // namespace detail

/// A position or a size with one value per dimension, the slowest dimension first.
template <std::size_t Rank>
  requires(Rank >= 1 && Rank <= detail::max_rank)
class coordinates {
 public:
  /// Zero in every dimension.
  constexpr coordinates() noexcept = default;

  /// One integer of any type per dimension.
  /// @throws std::invalid_argument if one is negative.
  template <detail::integer... I>
    requires(sizeof...(I) == Rank)
  constexpr coordinates(I... values) : values_{size_arg{values}...} {}

  /// Refused: there are too many integers, or too few.
  template <detail::integer... I>
    requires(sizeof...(I) > 1 && sizeof...(I) != Rank)
  constexpr coordinates(I... /*values*/) {
    static_assert(sizeof...(I) == Rank,
                  "seam: the rank differs from the number of values; give one for each dimension");
  }

  /// `value` in every dimension.
  [[nodiscard]] static constexpr coordinates all(size_arg value) noexcept {
    coordinates result;
    for (auto& each : result.values_) each = value;
    return result;
  }

  /// The value in `dimension`, which must be below `Rank`.
  constexpr std::size_t& operator[](std::size_t dimension) noexcept { return values_[dimension]; }
  /// The value in `dimension`, which must be below `Rank`.
  constexpr std::size_t operator[](std::size_t dimension) const noexcept {
    return values_[dimension];
  }

  /// Equal in every dimension.
  friend constexpr bool operator==(const coordinates&, const coordinates&) = default;

 private:
  std::array<std::size_t, Rank> values_{};
};

namespace detail {

[[noreturn]] inline void throw_geometry_overflow(std::size_t a, const char* operation,
                                                 std::size_t b) {
  throw std::invalid_argument{"a size of the array or its tiles, " + std::to_string(a) + operation +
                              std::to_string(b) + ", is past the limit of " +
                              std::to_string(max_bytes) +
                              "; use smaller extents, halos or pitches"};
}

/// As "{3, 4}".
template <std::size_t Rank>
std::string to_string(const coordinates<Rank>& values) {
  std::string text;
  for (std::size_t d = 0; d < Rank; ++d) text += (d == 0 ? "{" : ", ") + std::to_string(values[d]);
  return text + '}';
}

// Results stay within std::ptrdiff_t, so that a halo's negative positions can be computed.
constexpr std::size_t checked_sum(std::size_t a, std::size_t b) {
  if (a > max_bytes || b > max_bytes - a) throw_geometry_overflow(a, " + ", b);
  return a + b;
}

constexpr std::size_t checked_product(std::size_t a, std::size_t b) {
  if (a != 0 && b > max_bytes / a) throw_geometry_overflow(a, " x ", b);
  return a * b;
}

template <std::size_t Rank>
constexpr std::size_t volume(const coordinates<Rank>& extents) {
  std::size_t result = 1;
  for (std::size_t d = 0; d < Rank; ++d) result = checked_product(result, extents[d]);
  return result;
}

}  // namespace detail
}  // namespace seam
