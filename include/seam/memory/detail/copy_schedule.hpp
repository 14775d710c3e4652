#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <limits>
#include <memory>
#include <mutex>
#include <new>
#include <thread>
#include <utility>
#include <vector>

#include <seam/memory/detail/copy_index.hpp>
#include <seam/memory/detail/copy_job.hpp>
#include <seam/memory/detail/copy_workers.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/platform/fork.hpp>
#include <seam/platform/modules.hpp>
#include <seam/platform/process_wide.hpp>

namespace seam::detail {

/// Puts the asynchronous copies of the whole process in order.
///
/// A job is *blocked* by the earlier copies of its bytes, then waits *behind the device* for its
/// marks, and then runs. Whichever thread ends one stage begins the next, so no thread has to wait
/// for a job. `copy_order` adds what the user's threads do: wait for jobs, or pass them by.
class copy_schedule {
 public:
  /// Whether any copy is pending, or has a failure to pass on. It takes no lock.
  [[nodiscard]] bool any() const noexcept { return !index_.empty(); }

  /// Makes the job known, behind the earlier copies of its bytes. It starts only after `release`.
  /// Returns the threads that serve it, which live while anybody holds them.
  std::shared_ptr<const void> enter(copy_job& job) {
    const auto workers = shared_workers();
    job.kept_memory.push_back(workers);
    const std::lock_guard lock{mutex_};
    std::vector<byte_use*> replaced;
    for (const byte_use& use : job.uses) {
      for_each_earlier(use, [&](byte_use& other) {
        const void* const block = use.shares_queue_with(other) ? use.block : nullptr;
        job.earlier_.push_back({other.job->shared_from_this(), other.written, block, &job});
        // Later work finds this job instead, so a chain of copies costs no more than its length.
        if (job.is_followed && use.written && use.covers(other)) replaced.push_back(&other);
      });
    }
    for (byte_use* const each : replaced) index_.erase(*each);
    for (byte_use& use : job.uses) {
      if (job.is_followed) index_.insert(use, job);
    }
    job.sequence_ = ++last_sequence_;
    job.workers_ = workers.get();
    job.blockers_ = 1 + job.earlier_.size();
    for (copy_job::predecessor& each : job.earlier_) {
      is_done(*each.job) ? pass_on(each)
                         : void(each.next = std::exchange(each.job->successors_, &each));
    }
    return workers;
  }

  /// Lets an entered job start. The caller must hold no lock.
  void release(copy_job& job) noexcept {
    lock_type lock{mutex_};
    unblock(job);
    proceed(lock);
  }

  /// For an engine: the job is over. This may start others, so the engine must hold no lock.
  void finish(copy_job& job, const std::exception_ptr& failure) noexcept {
    lock_type lock{mutex_};
    end(job, failure);
    proceed(lock);
  }

 protected:
  using lock_type = std::unique_lock<std::mutex>;
  using stage = copy_job::stage;

  static bool is_done(const copy_job& job) noexcept { return job.stage_ == stage::done; }

  /// A `box_source` may use seam from within a copy. What it does there is a part of that copy, and
  /// so follows neither it nor any later one.
  template <class Visit>
  void for_each_earlier(const byte_use& use, Visit visit) const {
    std::uint64_t limit = std::numeric_limits<std::uint64_t>::max();
    for (const copy_job* job = running_.front(); job != nullptr; job = job->links_.next) {
      if (job->thread_ == std::this_thread::get_id()) limit = std::min(limit, job->sequence_);
    }
    index_.for_each_conflict(use, [&](byte_use& other) {
      if (other.job->sequence_ < limit) visit(other);
    });
  }

  /// Takes the jobs whose predecessors are done to their next stage.
  void proceed(lock_type& lock) noexcept {
    while (copy_job* const job = due_.pop()) {
      if (job->stage_ != stage::blocked) {
        settle(*job);  // It was started early.
      } else if (job->failure_) {
        end(*job, nullptr);
      } else if (job->mark_count_ != 0) {
        job->stage_ = stage::behind_device;
        if (!reach_mark(*job, lock, false)) give_to_workers(*job);
      } else if (job->runner == run_by::engine) {
        start(*job, lock, [job] { job->run(); });
      } else {
        job->stage_ = stage::runnable;
        give_to_workers(*job);
      }
    }
  }

  /// Polls or awaits the job's last mark. False if the job is still behind that mark.
  bool reach_mark(copy_job& job, lock_type& lock, bool blocking) noexcept {
    const std::size_t count = job.mark_count_;
    const queue_mark mark = job.marks_[count - 1];
    bool reached = true;
    const auto failure =
        unlocked(job, lock, [&] { reached = mark.reach(mark.line, mark.work, blocking); });
    const bool unchanged = job.stage_ == stage::behind_device && job.mark_count_ == count;
    if (unchanged && reached) {
      take_out(job);
      --job.mark_count_;
      job.failure_ = failure;
      job.stage_ = stage::blocked;
      due_.push(job);
    }
    settle(job);
    return reached || !unchanged;
  }

  /// Gives the job to its engine, through `submit()`.
  template <class Submit>
  void start(copy_job& job, lock_type& lock, Submit submit) noexcept {
    take_out(job);
    job.stage_ = stage::running;
    const std::exception_ptr failure = unlocked(job, lock, submit);
    job.started_ = true;
    failure ? end(job, failure) : settle(job);
    changed_.notify_all();
  }

  void run_here(copy_job& job, lock_type& lock) noexcept {
    take_out(job);
    job.stage_ = stage::running;
    job.thread_ = std::this_thread::get_id();
    running_.push(job);
    const std::exception_ptr failure = unlocked(job, lock, [&] { job.run(); });
    running_.remove(job);
    end(job, failure);
  }

  /// Makes a call without the lock, and returns what it threw. The job cannot end meanwhile, so its
  /// policy and its engine stay alive. The caller must `settle` it afterwards.
  template <class Call>
  std::exception_ptr unlocked(copy_job& job, lock_type& lock, Call call) noexcept {
    ++job.holds_;
    lock.unlock();
    const std::exception_ptr failure = failure_of(call);
    lock.lock();
    --job.holds_;
    return failure;
  }

  /// Calls the job done if it is finished and nothing else keeps it. Then it may end as soon as the
  /// lock is released.
  void settle(copy_job& job) noexcept {
    if (!job.finished_ || job.holds_ != 0 || job.blockers_ != 0 || is_done(job)) return;
    take_out(job);
    job.stage_ = stage::done;
    if (job.failure_) job.spoil_target();
    // What a failed copy was to write stays in the index, until the user has been told.
    for (byte_use& use : job.uses) {
      if (!job.failure_ || !use.written) index_.erase(use);
    }
    for (auto* each = std::exchange(job.successors_, nullptr); each != nullptr; each = each->next) {
      pass_on(*each);
    }
    for (copy_job::predecessor& each : job.earlier_) each.job.reset();
    changed_.notify_all();
  }

  std::mutex mutex_;  // No lock is taken under it, and no driver is called.
  std::condition_variable changed_;
  copy_index index_;

 private:
  std::shared_ptr<copy_workers> shared_workers() {
    const std::lock_guard lock{mutex_};
    std::shared_ptr<copy_workers> workers = workers_.lock();
    if (workers) return workers;
    workers_ = workers =
        make_shared_in_process<copy_workers>(mutex_, [this](copy_job& job, lock_type& held) {
          bool changed = true;
          job.stage_ == stage::runnable ? run_here(job, held)
                                        : void(changed = reach_mark(job, held, false));
          proceed(held);
          return changed;
        });
    return workers;
  }

  /// They run the job if it is runnable, and otherwise poll its fence.
  void give_to_workers(copy_job& job) noexcept {
    changed_.notify_all();  // A thread that waits for the job can take the step itself.
    if (job.runner == run_by::caller) return;
    const auto add = [&] {
      job.stage_ == stage::runnable ? job.workers_->add_runnable(job) : job.workers_->watch(job);
    };
    if (const auto failure = failure_of(add)) end(job, failure);
  }

  void take_out(copy_job& job) noexcept {
    due_.remove(job);
    job.workers_->remove(job);
  }

  void end(copy_job& job, const std::exception_ptr& failure) noexcept {
    if (!job.failure_) job.failure_ = failure;
    job.stage_ = stage::running;
    job.finished_ = true;
    settle(job);
  }

  void pass_on(const copy_job::predecessor& done) noexcept {
    copy_job& next = *done.successor;
    if (done.wrote && !next.failure_) next.failure_ = done.job->failure_;
    unblock(next);
  }

  void unblock(copy_job& job) noexcept {
    if (--job.blockers_ == 0) due_.push(job);
  }

  copy_job::list due_;
  copy_job::list running_;  // Those that a thread is running now.
  std::uint64_t last_sequence_ = 0;
  std::weak_ptr<copy_workers> workers_;
};

}  // namespace seam::detail
