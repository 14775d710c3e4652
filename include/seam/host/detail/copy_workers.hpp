#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include <seam/scratch/transfer.hpp>
#include <seam/scratch/transfer_queue.hpp>

namespace seam::detail {

/// Waking a thread costs more than a small copy, and its requester usually comes to run it first.
/// So while small transfers keep arriving, one worker naps in place of being woken for each, and
/// collects whatever was left. When they stop, every worker sleeps until it is woken.
class copy_workers {
 public:
  explicit copy_workers(std::size_t count) {
    threads_.reserve(count);
    try {
      while (threads_.size() < count) threads_.emplace_back([this] { work(); });
    } catch (...) {
      stop();
      throw;
    }
  }
  copy_workers(const copy_workers&) = delete;
  copy_workers& operator=(const copy_workers&) = delete;
  ~copy_workers() { stop(); }

  [[nodiscard]] std::size_t size() const noexcept { return threads_.size(); }

  void submit(transfer& job) noexcept {
    const bool small = job.bytes() < worth_a_wake;
    std::unique_lock lock{mutex_};
    queue_.push(job);
    small_arrived_ = small_arrived_ || small;
    if (small && std::exchange(collector_coming_, true)) return;
    lock.unlock();
    wake_.notify_one();
  }

  bool withdraw(transfer& job) noexcept {
    const std::lock_guard lock{mutex_};
    return queue_.remove(job);
  }

 private:
  static constexpr std::size_t worth_a_wake = std::size_t{32} << 10;
  static constexpr std::chrono::microseconds nap{200};

  void work() noexcept {
    std::unique_lock lock{mutex_};
    while (!stopping_ || !queue_.empty()) {
      // This thread may block in a copy, so it cannot stand for later small transfers.
      collector_coming_ = false;
      if (transfer* job = queue_.pop()) {
        const bool more = !queue_.empty();
        lock.unlock();
        if (more) wake_.notify_one();
        job->run_and_complete();
        lock.lock();
      } else if (std::exchange(small_arrived_, false)) {
        collector_coming_ = true;
        wake_.wait_for(lock, nap);
      } else {
        wake_.wait(lock);
      }
    }
  }

  void stop() noexcept {
    {
      const std::lock_guard lock{mutex_};
      stopping_ = true;
    }
    wake_.notify_all();
    for (auto& thread : threads_) thread.join();
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  transfer_queue queue_;
  bool small_arrived_ = false;
  bool collector_coming_ = false;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace seam::detail
