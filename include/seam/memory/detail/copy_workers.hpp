#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <limits>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include <seam/memory/detail/copy_job.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/platform/cpu.hpp>

namespace seam::detail {

/// The few threads that serve all the asynchronous copies of a process. They run the copies that no
/// engine takes, and one of them polls the fences that copies are waiting for. They start when
/// there is work for them. All members but the destructor need the schedule's lock.
class copy_workers {
 public:
  using lock_type = std::unique_lock<std::mutex>;
  /// Runs a job, or polls its fence. Returns false if nothing changed.
  using step = std::function<bool(copy_job&, lock_type&)>;

  copy_workers(std::mutex& mutex, step take_step) : mutex_{mutex}, step_{std::move(take_step)} {}

  copy_workers(const copy_workers&) = delete;
  copy_workers& operator=(const copy_workers&) = delete;

  /// No job is left.
  ~copy_workers() {
    if (threads_.empty()) return;
    {
      const std::lock_guard lock{mutex_};
      stopping_ = true;
    }
    called_.notify_all();
    for (std::thread& each : threads_) each.join();
  }

  /// Queues a job that can run now.
  /// @throws std::system_error or std::bad_alloc if there is no thread and none can start.
  void add_runnable(copy_job& job) {
    call_thread();
    runnable_.push(job);
  }

  /// Polls the job's last mark from now on. It throws as `add_runnable` does.
  void watch(copy_job& job) {
    if (!polling_) call_thread();
    const queue_mark& mark = job.marks_[job.mark_count_ - 1];
    job.watched_ = watched_.emplace(std::pair{mark.line, mark.work}, &job);
    last_change_ = clock::now();
  }

  /// Undoes either, if it was done.
  void remove(copy_job& job) noexcept {
    runnable_.remove(job);
    if (job.watched_) watched_.erase(*std::exchange(job.watched_, std::nullopt));
  }

 private:
  using clock = std::chrono::steady_clock;

  /// Copies to and from files wait more than they compute, so there are at least this many.
  static constexpr std::size_t least_threads = 8;
  static constexpr clock::duration shortest_nap = std::chrono::microseconds{25};
  static constexpr clock::duration longest_nap = std::chrono::milliseconds{1};

  void call_thread() {
    if (calls_ < sleepers_) {
      ++calls_;
      return called_.notify_one();
    }
    if (threads_.size() > most_running_) return;  // The one beyond that limit is left to poll.
    const auto failure = failure_of([this] { threads_.emplace_back([this] { work(); }); });
    if (failure && threads_.empty()) std::rethrow_exception(failure);
  }

  void work() noexcept {
    for (lock_type lock{mutex_}; !stopping_;) {
      const bool needs_poller = !watched_.empty() && !polling_;
      if (running_ < most_running_ && !runnable_.empty()) {
        if (needs_poller) failure_of([this] { call_thread(); });
        ++running_;
        step_(*runnable_.pop(), lock);
        --running_;
      } else if (needs_poller) {
        polling_ = true;
        if (!poll(lock)) sleep(lock, nap());
        polling_ = false;
      } else {
        sleep(lock, std::chrono::hours{1});
      }
    }
  }

  /// A queue passes its fences in order, so only its earliest job is asked.
  bool poll(lock_type& lock) noexcept {
    bool changed = false;
    for (auto first = watched_.begin(); first != watched_.end();) {
      void* const line = first->first.first;
      changed = step_(*first->second, lock) || changed;
      first = watched_.upper_bound({line, std::numeric_limits<ticket>::max()});
    }
    if (changed) last_change_ = clock::now();
    return changed;
  }

  /// An eighth of the wait so far, so that polling adds little to it and costs little.
  [[nodiscard]] clock::duration nap() const noexcept {
    return std::clamp((clock::now() - last_change_) / 8, shortest_nap, longest_nap);
  }

  void sleep(lock_type& lock, clock::duration limit) noexcept {
    ++sleepers_;
    if (called_.wait_for(lock, limit, [this] { return stopping_ || calls_ != 0; }) && !stopping_) {
      --calls_;
    }
    --sleepers_;
  }

  std::mutex& mutex_;
  step step_;
  std::condition_variable called_;
  copy_job::list runnable_;
  copy_job::watch_list watched_;  // By queue, and then by ticket.
  clock::time_point last_change_;
  std::size_t most_running_ = std::max(usable_cpus(), least_threads);
  std::size_t running_ = 0;
  std::size_t sleepers_ = 0;
  std::size_t calls_ = 0;  // How many of the sleepers have been called.
  bool polling_ = false;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace seam::detail
