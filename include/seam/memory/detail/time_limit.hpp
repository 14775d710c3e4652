#pragma once

#include <chrono>

namespace seam::detail {

/// The time at which a wait of `limit` ends. Added to the clock as it is, a limit such as
/// `duration::max()` would overflow and lie in the past.
template <class Rep, class Period>
std::chrono::steady_clock::time_point deadline_after(
    const std::chrono::duration<Rep, Period>& limit) noexcept {
  const std::chrono::duration<double> asked = limit;
  const std::chrono::duration<double> longest = std::chrono::years{100};
  const auto now = std::chrono::steady_clock::now();
  if (!(asked.count() > 0)) return now;
  return now + std::chrono::ceil<std::chrono::nanoseconds>(asked < longest ? asked : longest);
}

}  // namespace seam::detail
