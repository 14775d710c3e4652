#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>

// The two 16-bit floating types. Compilers call a library function for each `_Float16`, and g++ 12
// has no bfloat16. These have no branches, so their loops are vectorised. Both round to the nearest
// even value.
namespace seam::python {

/// A `float` on the way from a wider type to one of the two. An inexact one is made odd, or it
/// could land on a tie and then be rounded the wrong way.
template <std::floating_point Wide>
float rounded_to_odd(Wide value) noexcept {
  const auto nearest = static_cast<float>(value);
  auto all = std::bit_cast<std::uint32_t>(nearest);
  all -= std::abs(Wide{nearest}) > std::abs(value) ? 1U : 0U;
  all |= Wide{nearest} != value ? 1U : 0U;
  return std::bit_cast<float>(all);
}

/// The upper half of a `float`.
struct bfloat16 {
  std::uint16_t bits;

  static bfloat16 of(float value) noexcept {
    const auto all = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t rounded = all + 0x7FFFU + ((all >> 16U) & 1U);
    const bool is_nan = static_cast<std::int32_t>(all & 0x7FFF'FFFFU) > 0x7F80'0000;
    return {static_cast<std::uint16_t>((is_nan ? all | 0x40'0000U : rounded) >> 16U)};
  }

  [[nodiscard]] float value() const noexcept {
    return std::bit_cast<float>(std::uint32_t{bits} << 16U);
  }
};

/// IEEE 754's binary16.
struct float16 {
  std::uint16_t bits;

  static float16 of(float value) noexcept {
    const auto all = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t size = all & 0x7FFF'FFFFU;
    const std::uint32_t normal = (size - bias_difference + 0xFFFU + ((size >> 13U) & 1U)) >> 13U;
    // The last place of 0.5 is that of a subnormal, so the addition does the rounding.
    const std::uint32_t subnormal =
        std::bit_cast<std::uint32_t>(std::bit_cast<float>(size) + 0.5F) - 0x3F00'0000U;
    std::uint32_t result = choose(size < 0x3880'0000U, subnormal, normal);
    result = choose(size >= 0x4780'0000U, 0x7C00U, result);
    result = choose(size > 0x7F80'0000U, 0x7E00U, result);
    return {static_cast<std::uint16_t>(result | ((all >> 16U) & 0x8000U))};
  }

  [[nodiscard]] float value() const noexcept {
    const std::uint32_t size = bits & 0x7FFFU;
    const auto subnormal =
        std::bit_cast<std::uint32_t>(std::bit_cast<float>(size + 0x3F00'0000U) - 0.5F);
    std::uint32_t result = choose(size < 0x400U, subnormal, (size << 13U) + bias_difference);
    result = choose(size >= 0x7C00U, (size << 13U) | 0x7F80'0000U, result);
    return std::bit_cast<float>(result | ((bits & 0x8000U) << 16U));
  }

 private:
  static constexpr std::uint32_t bias_difference = std::uint32_t{127 - 15} << 23U;

  static std::uint32_t choose(bool first, std::uint32_t a, std::uint32_t b) noexcept {
    const std::uint32_t mask = 0U - static_cast<std::uint32_t>(first);
    return (a & mask) | (b & ~mask);
  }
};

}  // namespace seam::python
