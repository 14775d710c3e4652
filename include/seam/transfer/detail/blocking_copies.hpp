#pragma once

#include <chrono>
#include <cstddef>
#include <mutex>

#include <seam/transfer/detail/worker_pool.hpp>
#include <seam/transfer/transfer.hpp>
#include <seam/transfer/transfer_queue.hpp>

namespace seam::detail {

/// The state of a `thread_engine`: a queue of transfers, each of which one worker runs to its end.
class blocking_copies {
 public:
  static constexpr std::chrono::microseconds spin{0};
  static constexpr std::chrono::microseconds shortest_nap{200};

  explicit blocking_copies(std::size_t threads) { workers_.start(threads); }

  [[nodiscard]] std::size_t threads() const noexcept { return workers_.size(); }

  /// Waking a worker costs more than a small copy, and the requester usually runs that copy itself
  /// when it waits. So a small one wakes nobody if a worker is polling, which will find it later.
  void submit(transfer& job) noexcept {
    const bool is_small = job.bytes() < worth_a_wake;
    std::unique_lock lock{mutex_};
    queue_.push(job);
    const std::size_t wanted = ++unfinished_;
    lock.unlock();
    if (!workers_.request_poll() || !is_small) workers_.wake(wanted);
  }

  bool withdraw(transfer& job) noexcept {
    const std::lock_guard lock{mutex_};
    if (!queue_.remove(job)) return false;
    --unfinished_;
    return true;
  }

  bool step() noexcept {
    std::unique_lock lock{mutex_};
    transfer* const job = queue_.pop();
    if (job == nullptr) return false;
    const std::size_t wanted = unfinished_;
    const bool more = !queue_.empty();
    lock.unlock();
    // This worker may block, so the rest of the queue needs others. One that is just falling asleep
    // still counts as awake, but it will see the request to poll.
    if (more) workers_.request_poll();
    workers_.wake(wanted);
    job->run_and_complete();
    lock.lock();
    --unfinished_;
    return true;
  }

  /// `submit` has asked for a poller already.
  [[nodiscard]] static bool busy() noexcept { return false; }
  [[nodiscard]] std::size_t thread_limit() const noexcept { return threads() + 1; }

 private:
  static constexpr std::size_t worth_a_wake = std::size_t{32} << 10;

  std::mutex mutex_;
  transfer_queue queue_;
  std::size_t unfinished_ = 0;  // Queued, or running on a worker.
  worker_pool<blocking_copies> workers_{*this};
};

}  // namespace seam::detail
