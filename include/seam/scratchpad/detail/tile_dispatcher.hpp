#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include <seam/memory/detail/time_limit.hpp>
#include <seam/memory/error.hpp>
#include <seam/platform/trace.hpp>
#include <seam/scratchpad/detail/blocked_thread.hpp>
#include <seam/scratchpad/detail/tile_job.hpp>
#include <seam/scratchpad/detail/tile_schedule.hpp>

namespace seam::detail {

/// Puts the pad's lock round its schedule, gives the jobs that are ready to the engine, and lets
/// threads wait for them.
class tile_dispatcher {
 public:
  tile_dispatcher(const tile_dispatcher&) = delete;
  tile_dispatcher& operator=(const tile_dispatcher&) = delete;
  virtual ~tile_dispatcher() = default;

  void wait(tile_job& job) {
    if (job.over()) return;
    std::unique_lock lock{mutex_};
    if (!wait(lock, job)) throw_deadlock(job);
  }

  template <class Duration>
  bool wait_for(tile_job& job, const Duration& limit) {
    // Within a copy, this may be the only thread that can carry the job out.
    if (copies_on_this_thread != 0) wait(job);
    if (job.over()) return true;
    std::unique_lock lock{mutex_};
    ++sleepers_;
    const bool over = changed_.wait_until(lock, deadline_after(limit), [&] { return job.over(); });
    --sleepers_;
    return over;
  }

  void wait_for_pushes(tile_job& entry) {
    if (entry.pushes.load(std::memory_order_acquire) == 0) return;
    std::unique_lock lock{mutex_};
    while (tile_job* job = schedule_.copy_using(entry)) {
      ++job->pins;
      const bool over = wait(lock, *job);
      schedule_.jobs.unpin(*job);
      if (!over) throw_deadlock(entry);
    }
  }

  /// Tries to make the policy's queue follow a pull, and if so ends the engine's loan of the slot.
  bool order_queue_after(tile_job& entry) {
    if (entry.over() || !entry.accepted.load(std::memory_order_acquire)) return false;
    if (!engine_order(entry)) return false;
    const std::lock_guard lock{mutex_};
    entry.lent_early = true;
    if (!entry.over()) entry.excused = false;  // A kernel will read what it brings.
    close_slot(entry);
    return true;
  }

  void drain() noexcept {
    std::unique_lock lock{mutex_};
    drain(lock);
  }

  void complete(tile_job& job, std::exception_ptr&& failure) noexcept {
    std::unique_lock lock{mutex_};
    close_slot(job);
    if (failure) job.failure = std::move(failure);
    if (job.holders == 0) report_uncollected(job);
    schedule_.finish(job, job.failure ? job_phase::failed : job_phase::succeeded);
    proceed(lock);
  }

 protected:
  tile_dispatcher(const neighbourhood& nearby, std::size_t slot_count)
      : schedule_{nearby, slot_count} {}

  /// For a job that no request refers to any more.
  static void report_uncollected(const tile_job& job) noexcept {
    if (!job.failure) return;
    if (!job.is_entry()) return report_lost_write(job.index, job.failure);
    if (!job.excused) report_lost_read(job.index, job.failure);
  }

  /// For a new request, before the lock is released. `submit` passes a failure on.
  static void record_fences(tile_job& job) noexcept {
    if (job.over() || job.kind == job_kind::blank_pull) return;
    const bool held_back = job.blocker != nullptr || job.predecessor != nullptr;
    job.failure = failure_of([&] { job.record_fences(held_back); });
  }

  /// The caller's hold keeps `job` alive, so the usual request takes the lock only once.
  tile_job& launch(std::unique_lock<std::mutex>& lock, tile_job& job) noexcept {
    if (!schedule_.ready.remove(job)) return job;
    job.phase.store(job_phase::submitted, std::memory_order_relaxed);
    lock.unlock();
    submit(job);
    return job;
  }

  void submit(tile_job& job) noexcept {
    try {
      if (job.failure) std::rethrow_exception(job.failure);
      engine_submit(job);
      job.accepted.store(true);
      if (sleepers_ == 0 || job.over()) return;
      const std::lock_guard lock{mutex_};  // A sleeper may be the only thread that can run it.
      changed_.notify_all();
    } catch (...) {
      complete(job, std::current_exception());
    }
  }

  void proceed(std::unique_lock<std::mutex>& lock) noexcept {
    if (!schedule_.ready.empty() && !dispatching_) dispatch(lock);
    // With the lock held, because a woken thread may destroy this object.
    if (sleepers_ != 0) changed_.notify_all();
  }

  /// Submits what became ready. One thread does so at a time, or an engine that completes within
  /// `submit` would recurse once per queued job.
  [[gnu::noinline]] void dispatch(std::unique_lock<std::mutex>& lock) noexcept {
    dispatching_ = true;
    while (tile_job* job = schedule_.ready.pop()) {
      job->phase.store(job_phase::submitted, std::memory_order_relaxed);
      ++job->pins;
      changed_.notify_all();
      lock.unlock();
      submit(*job);
      lock.lock();
      schedule_.jobs.unpin(*job);
    }
    dispatching_ = false;
  }

  void sleep(std::unique_lock<std::mutex>& lock) noexcept {
    ++sleepers_;
    changed_.wait(lock);
    --sleepers_;
  }

  bool try_cancel(tile_job& job) noexcept {
    if (job.over() || job.lent_early) return false;
    if (job.is(job_phase::submitted)) {
      if (!job.accepted.load(std::memory_order_acquire) || !engine_withdraw(job)) return false;
      close_slot(job);
    }
    schedule_.finish(job, job_phase::cancelled);
    return true;
  }

  [[noreturn]] static void throw_deadlock(const tile_job& job) {
    throw error{"this wait for tile " + std::to_string(job.index) +
                " would never end, because it is made from within a copy that the tile has to wait "
                "for; a box_source cannot wait for the tile that it is reading or writing"};
  }

  /// Does what it can of the copies that `job` depends on, since this thread may be the engine's
  /// only one. Returns false if the wait would deadlock.
  bool wait(std::unique_lock<std::mutex>& lock, tile_job& job) noexcept {
    bool deadlocks = false;
    for (std::uint64_t assisted = 0; !job.over() && !deadlocks;) {
      const trace_range range{"wait for tile", job.index};
      tile_job& obstacle = schedule_.first_obstacle(job);
      ++obstacle.pins;
      ++sleepers_;  // Before `accepted` is read: either this sees it set, or `submit` sees this.
      const bool assists = obstacle.sequence != assisted && obstacle.accepted;
      const bool is_ready = obstacle.is(job_phase::queued);
      if (!assists && !is_ready) {
        const blocked_thread blocked{obstacle};
        deadlocks = blocked.deadlocks();
        if (!deadlocks) changed_.wait(lock);
      }
      --sleepers_;
      if (is_ready) {
        launch(lock, obstacle);
        lock.lock();
      } else if (assists) {
        assisted = obstacle.sequence;
        lock.unlock();
        engine_assist(obstacle);
        lock.lock();
      }
      schedule_.jobs.unpin(obstacle);
    }
    return !deadlocks;
  }

  /// Waits for the copies that were requested so far, except those that wait for this thread.
  void drain(std::unique_lock<std::mutex>& lock) noexcept {
    drain(lock, [](const tile_job&) { return true; });
  }

  /// The same for those that `wanted` accepts.
  template <class Predicate>
  void drain(std::unique_lock<std::mutex>& lock, Predicate wanted) noexcept {
    const std::uint64_t last = schedule_.jobs.last_sequence();
    tile_job* job = schedule_.jobs.oldest();
    while (job != nullptr && job->sequence <= last && !schedule_.idle()) {
      const std::uint64_t sequence = job->sequence;
      ++job->pins;
      if (wanted(*job)) wait(lock, *job);
      tile_job* const next = job->sequence == sequence ? job->age.next : schedule_.jobs.oldest();
      schedule_.jobs.unpin(*job);
      job = next;
    }
  }

  std::mutex mutex_;
  tile_schedule schedule_;
  bool dispatching_ = false;

 private:
  virtual void close_slot(tile_job&) noexcept = 0;
  virtual void engine_submit(tile_job&) = 0;
  virtual bool engine_withdraw(tile_job&) noexcept = 0;
  virtual void engine_assist(tile_job&) noexcept = 0;
  virtual bool engine_order(tile_job&) = 0;

  std::condition_variable changed_;
  std::atomic<std::size_t> sleepers_{0};
};

}  // namespace seam::detail
