#pragma once

#include <bit>
#include <cstddef>

namespace seam::detail {

/// Sizes as multiples of a unit: each of the first eight, and then four for every doubling, so that
/// rounding wastes a tenth on average.
class size_classes {
 public:
  static constexpr unsigned per_doubling = 4;
  static constexpr unsigned count = 64 * per_doubling;

  /// `unit` is a power of two.
  constexpr explicit size_classes(std::size_t unit) noexcept : shift_{std::countr_zero(unit)} {}

  [[nodiscard]] constexpr std::size_t unit() const noexcept { return std::size_t{1} << shift_; }

  /// The least class that holds `bytes`, which is not 0.
  [[nodiscard]] constexpr unsigned of(std::size_t bytes) const noexcept {
    const std::size_t last_unit = (bytes - 1) >> shift_;
    const auto doublings = static_cast<unsigned>(std::bit_width(last_unit | 7U)) - 3;
    return per_doubling * doublings + static_cast<unsigned>(last_unit >> doublings);
  }

  [[nodiscard]] constexpr std::size_t bytes(unsigned size_class) const noexcept {
    if (size_class < 2 * per_doubling) return std::size_t{size_class + 1} << shift_;
    const std::size_t steps = size_class % per_doubling + per_doubling + 1;
    return steps << (size_class / per_doubling - 1) << shift_;
  }

 private:
  int shift_;
};

static_assert(size_classes{64}.bytes(size_classes{64}.of(1)) == 64 &&
              size_classes{64}.bytes(size_classes{64}.of(513)) == 640 &&
              size_classes{64}.bytes(size_classes{64}.of(1 << 20)) == 1 << 20);

}  // namespace seam::detail
