#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include <seam/memory/error_handler.hpp>

namespace seam::detail {

/// A copy or a map that goes on without its caller. Any thread may call any member. It must be
/// waited for before it is destroyed.
class background_work {
 public:
  background_work() = default;
  background_work(const background_work&) = delete;
  background_work& operator=(const background_work&) = delete;
  virtual ~background_work() = default;

  /// Whether `wait` would return at once.
  [[nodiscard]] virtual bool done() noexcept = 0;

  /// Waits, and returns the failure if there was one.
  virtual std::exception_ptr wait() noexcept = 0;

  /// Tries to make later work on the policy's queue follow this, with no wait on the host.
  virtual bool order_queue_after() { return false; }
};

/// Runs a call that blocks on a thread of its own, so that no other work can hold it up.
class thread_work final : public background_work {
 public:
  /// With `here`, the call is made now and on this thread.
  template <class Call>
  thread_work(Call call, bool here) {
    auto run = [this, call = std::move(call)]() mutable {
      const std::exception_ptr failure = failure_of(call);
      const std::lock_guard lock{mutex_};
      failure_ = failure;
      done_ = true;
      ended_.notify_all();
    };
    if (here) {
      run();
    } else {
      thread_ = std::thread{std::move(run)};
    }
  }

  ~thread_work() override {
    if (thread_.joinable()) thread_.join();
  }

  [[nodiscard]] bool done() noexcept override { return done_; }

  std::exception_ptr wait() noexcept override {
    std::unique_lock lock{mutex_};
    ended_.wait(lock, [this] { return done_.load(); });
    return failure_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable ended_;
  std::atomic<bool> done_{false};
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace seam::detail
