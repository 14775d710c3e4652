#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include <seam/shape/size.hpp>

namespace seam::detail {

using worker_clock = std::chrono::steady_clock;

/// The threads of an engine. Each repeats `Work::step`, and sleeps when that finds nothing to do.
///
/// `Work` has these members, none of which throws:
///
/// - `bool step()` does a little work, and returns whether there was any.
/// - `bool busy()` says that work is outstanding. If all the workers are asleep then, one of them
///   becomes the poller: it takes short naps, and tries a step after each.
/// - `size_t thread_limit()` is how many threads may work at once, helping callers included.
/// - `spin` is how long a thread keeps looking for work, and `shortest_nap` the poller's least.
template <class Work>
class worker_pool {
 public:
  explicit worker_pool(Work& work) noexcept : work_{work} {}
  worker_pool(const worker_pool&) = delete;
  worker_pool& operator=(const worker_pool&) = delete;

  ~worker_pool() {
    {
      const std::lock_guard lock{mutex_};
      stopping_ = true;
    }
    called_.notify_all();
    for (auto& thread : threads_) thread.join();
  }

  [[nodiscard]] std::size_t size() const noexcept { return started_; }

  /// Starts workers until there are `count`. They inherit the caller's affinity mask.
  void start(std::size_t count) {
    if (started_ >= count) return;
    const std::lock_guard lock{mutex_};
    threads_.reserve(count);
    for (; threads_.size() < count; ++started_) threads_.emplace_back([this] { run(); });
  }

  /// Wakes workers until `count` are awake, as far as the limit allows beside the caller. Work that
  /// was added before this call is certain to be found, if only by the poller.
  void wake(std::size_t count) noexcept {
    if (count <= awake_) return;
    count = std::min(count, std::min(started_.load(), work_.thread_limit() - 1));
    if (count == 0 && !polling_) count = 1;
    if (count <= awake_) return;
    std::unique_lock lock{mutex_};
    const std::size_t missing = count - std::min(count, awake_.load());
    awake_ += missing;
    calls_ += missing;
    lock.unlock();
    if (2 * missing > started_) return called_.notify_all();
    for (std::size_t i = 0; i < missing; ++i) called_.notify_one();
  }

  /// Asks for a poller even while other workers are awake. Returns whether there is one already.
  bool request_poll() noexcept {
    if (!poll_requested_) poll_requested_ = true;
    return polling_;
  }

  /// Repeats `step()` on the calling thread until `done()`, or until it has found nothing for
  /// `Work::spin`. `last` is when it last found something.
  template <std::predicate Done, std::predicate Step>
  void help(Done done, worker_clock::time_point& last, Step step) noexcept {
    ++helpers_;
    work_until(done, last, step);
    --helpers_;
  }

  /// How long to sleep between polls: an eighth of a wait that began at `last`, within bounds.
  [[nodiscard]] static worker_clock::duration nap(worker_clock::time_point last) noexcept {
    constexpr std::chrono::microseconds longest{1000};
    const auto eighth = (worker_clock::now() - last) / 8;
    if (eighth < Work::shortest_nap) return Work::shortest_nap;
    return eighth < longest ? eighth : longest;
  }

 private:
  template <class Done, class Step>
  void work_until(Done done, worker_clock::time_point& last, Step step) noexcept {
    while (!done()) {
      if (step()) {
        last = worker_clock::now();
        continue;
      }
      if (worker_clock::now() - last >= Work::spin) return;
      std::this_thread::yield();
    }
  }

  void run() noexcept {
    std::unique_lock lock{mutex_};
    worker_clock::time_point last = worker_clock::now();
    while (sleep(lock, last)) {
      lock.unlock();
      work_until([this] { return awake_ + helpers_ > work_.thread_limit(); }, last,
                 [this] { return work_.step(); });
      lock.lock();
      --awake_;
    }
  }

  /// Returns false when it is time to stop, and otherwise with this worker counted as awake.
  bool sleep(std::unique_lock<std::mutex>& lock, worker_clock::time_point& last) noexcept {
    const auto called = [this] { return stopping_ || calls_ != 0; };
    if (!polling_ && (poll_requested_.exchange(false) || (awake_ == 0 && work_.busy()))) {
      polling_ = true;
      const bool woken = called_.wait_for(lock, nap(last), called);
      polling_ = false;
      if (!woken) return ++awake_, true;
    }
    called_.wait(lock, called);
    if (stopping_) return false;
    --calls_;
    last = worker_clock::now();
    return true;
  }

  Work& work_;

  // Sequentially consistent: either `wake` sees a worker leave, or that worker sees the new work.
  std::atomic<std::size_t> awake_{0};  // Those that were called and are not up yet count too.
  std::atomic<std::size_t> helpers_{0};
  std::atomic<std::size_t> started_{0};
  std::atomic<bool> polling_{false};
  std::atomic<bool> poll_requested_{false};

  std::mutex mutex_;
  std::condition_variable called_;
  std::size_t calls_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace seam::detail
