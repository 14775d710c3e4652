#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

namespace seam::testing::detail {

/// Keeps a queue stalled until `end`, or until a time limit, so that a wrong wait fails a test and
/// does not hang it.
class stall {
 public:
  /// A limit for tests that are meant to wait until the queue goes on.
  static constexpr std::chrono::milliseconds briefly{40};

  /// Takes the result of a rig's `hold()`. Throws `std::system_error` if no thread can be started.
  explicit stall(std::function<void()> resume,
                 std::chrono::milliseconds limit = std::chrono::seconds{20})
      : timer_{[this, limit, resume = std::move(resume)] {
          std::unique_lock lock{mutex_};
          told_.wait_for(lock, limit, [this] { return ending_; });
          stalled_ = false;
          resume();
        }} {}

  stall(const stall&) = delete;
  stall& operator=(const stall&) = delete;
  ~stall() { end(); }

  /// Whether the queue is still stalled.
  [[nodiscard]] bool stalled() const { return stalled_; }

  /// Lets the queue go on. Further calls do nothing.
  void end() {
    {
      const std::lock_guard lock{mutex_};
      ending_ = true;
    }
    told_.notify_one();
    if (timer_.joinable()) timer_.join();
  }

 private:
  std::mutex mutex_;
  std::condition_variable told_;
  bool ending_ = false;
  std::atomic<bool> stalled_{true};
  std::thread timer_;
};

}  // namespace seam::testing::detail
