#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <mutex>

namespace seam::detail {

/// Finds from which size staging beats the driver's own copy of pageable memory, in one direction,
/// by letting the first copies of each size take turns. That size depends on the driver, the link
/// and the free cores, and no property of the device tells it.
class route_trials {
 public:
  /// Below this there are too few pieces to share out.
  static constexpr std::size_t smallest = std::size_t{128} << 10;
  /// A trial of the wrong route would cost a larger copy too much, so it follows this size.
  static constexpr std::size_t largest = std::size_t{16} << 20;
  /// Of each route. The best counts, because the first pays for threads and page faults.
  static constexpr unsigned rounds = 4;

  struct choice {
    bool staged;
    bool trial;  ///< Time the copy, and `report` it.
  };

  /// `bytes` is at least `smallest`.
  [[nodiscard]] choice choose(std::size_t bytes) noexcept {
    const std::lock_guard lock{mutex_};
    const size_class& seen = class_of(bytes);
    if (seen.driver.runs >= rounds) return {seen.staged.best < seen.driver.best, false};
    if (bytes >= 2 * largest) return {true, false};
    // In runs rather than alternately, so that each route is timed with the caches as it has them.
    return {seen.staged.runs < rounds, true};
  }

  void report(std::size_t bytes, bool staged, double seconds) noexcept {
    const std::lock_guard lock{mutex_};
    record& route = staged ? class_of(bytes).staged : class_of(bytes).driver;
    const double per_byte = seconds / static_cast<double>(bytes);
    route.best = route.runs++ == 0 ? per_byte : std::min(route.best, per_byte);
  }

 private:
  struct record {
    unsigned runs = 0;
    double best = 0;
  };

  struct size_class {
    record staged;
    record driver;
  };

  size_class& class_of(std::size_t bytes) noexcept {
    return classes_[static_cast<std::size_t>(std::bit_width(std::min(bytes, largest) / smallest)) -
                    1];
  }

  std::mutex mutex_;
  std::array<size_class, std::bit_width(largest / smallest)> classes_{};
};

}  // namespace seam::detail
