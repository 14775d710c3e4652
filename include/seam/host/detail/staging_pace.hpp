#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <mutex>

namespace seam::detail {

using staging_clock = std::chrono::steady_clock;

/// Finds how many threads fill the link, from the times of the copies that are made anyway. A fast
/// link or a slow source, such as a file, gets more of them, and a slow link leaves cores free.
class staging_pace {
 public:
  /// The windows that make up one estimate.
  static constexpr std::size_t batch = 8;

  /// It starts at `most`, and stays there unless `adapts`.
  staging_pace(std::size_t most, bool adapts) noexcept
      : threads_{most}, most_{most}, adapts_{adapts} {}

  [[nodiscard]] std::size_t threads() const noexcept {
    return threads_.load(std::memory_order_relaxed);
  }

  /// A window took `copying`, summed over its threads, and at most `crossing` on the link.
  void observe(std::size_t bytes, staging_clock::duration copying,
               staging_clock::duration crossing) noexcept {
    if (!adapts_) return;
    const std::lock_guard lock{mutex_};
    bytes_ += static_cast<double>(bytes);
    copying_ += static_cast<double>(copying.count());
    crossing_ += static_cast<double>(crossing.count());
    if (++windows_ % batch != 0) return;
    // Waiting for a kernel only ever adds to a crossing, so the best batch shows the link itself.
    const double link = std::max(crossing_, 1.0) / bytes_;
    link_ = windows_ == batch ? link : std::min(link_, link);
    const double needed = headroom * (copying_ / bytes_) / link_ + 1;
    threads_.store(static_cast<std::size_t>(std::min(needed, static_cast<double>(most_))),
                   std::memory_order_relaxed);
    bytes_ = copying_ = crossing_ = 0;
  }

 private:
  static constexpr double headroom = 3;  // Both directions at once, and half as much again.

  std::atomic<std::size_t> threads_;
  std::size_t most_;
  bool adapts_;
  std::mutex mutex_;
  std::size_t windows_ = 0;
  double bytes_ = 0;
  double copying_ = 0;
  double crossing_ = 0;
  double link_ = 0;
};

}  // namespace seam::detail
