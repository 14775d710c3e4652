#pragma once

#include <atomic>
#include <thread>

namespace seam::detail {

/// For a lock that is held for a few instructions.
class spin_lock {
 public:
  void lock() noexcept {
    while (!try_lock()) wait_until_free();
  }
  [[nodiscard]] bool try_lock() noexcept {
    return !locked_.exchange(true, std::memory_order_acquire);
  }
  void unlock() noexcept { locked_.store(false, std::memory_order_release); }

 private:
  /// Waits by reading, since a write would take the cache line from the lock's holder. It yields
  /// too, in case the holder is not running.
  [[gnu::cold, gnu::noinline]] void wait_until_free() const noexcept {
    for (unsigned looks = 0; locked_.load(std::memory_order_relaxed); ++looks) {
      if (looks > 500) std::this_thread::yield();
    }
  }

  std::atomic<bool> locked_{false};
};

}  // namespace seam::detail
