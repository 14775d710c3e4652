#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include <seam/memory/access.hpp>
#include <seam/memory/detail/copy_schedule.hpp>
#include <seam/memory/error.hpp>
#include <seam/platform/fork.hpp>
#include <seam/platform/modules.hpp>
#include <seam/platform/process_wide.hpp>
#include <seam/platform/trace.hpp>

namespace seam::detail {

/// How a new use of some bytes comes after the pending copies of those bytes.
enum class following : unsigned char {
  on_host,     ///< This thread waits for them.
  on_queue,    ///< The queue of those bytes waits for those that cannot fail, and this thread for
               ///< the rest.
  queue_only,  ///< The same, but it gives up where this thread would have to wait.
};

[[noreturn]] inline void refuse_inherited_copy() {
  throw unsupported{
      "this copy was pending when the process forked, and goes on only in the parent; wait for it "
      "before the fork"};
}

/// The one rule of order: whatever seam does to some bytes follows its earlier copies of those
/// bytes, and meets their failure. The user's threads call these, and hold no lock meanwhile.
class copy_order : public copy_schedule {
 public:
  static constexpr const char* name = "copy order";

  /// An earlier copy that conflicts with a use.
  struct earlier_copy {
    std::shared_ptr<copy_job> job;
    bool wrote = false;
    const void* block = nullptr;  // Not null if both use the bytes on this block's device.
  };

  /// The caller may hold a block's lock for this one.
  [[nodiscard]] std::vector<earlier_copy> before(const byte_use& use) {
    std::vector<earlier_copy> found;
    const std::lock_guard lock{mutex_};
    for_each_earlier(use, [&](const byte_use& other) {
      found.push_back({other.job->shared_from_this(), other.written,
                       use.shares_queue_with(other) ? use.block : nullptr});
    });
    return found;
  }

  /// Whether `follow` would not wait. The caller may hold a block's lock for this one too.
  [[nodiscard]] bool are_done(const byte_use& use) noexcept {
    bool done = true;
    const std::lock_guard lock{mutex_};
    for_each_earlier(use, [&](const byte_use& other) { done = done && is_done(*other.job); });
    return done;
  }

  /// Whether `follow` would throw, as far as is known now.
  [[nodiscard]] bool have_failed(const byte_use& use) noexcept {
    bool failed = false;
    const std::lock_guard lock{mutex_};
    for_each_earlier(use, [&](const byte_use& other) { failed = failed || is_done(*other.job); });
    return failed;
  }

  /// Follows what `before` has found. Returns false if it gave up.
  /// @throws the failure of a copy that was to write those bytes, unless the user has been told.
  bool follow(const std::vector<earlier_copy>& copies, following how) {
    for (const auto& [job, wrote, block] : copies) {
      const bool by_queue = how != following::on_host && block != nullptr;
      if (by_queue && order_queue_after(job, block, how)) continue;
      if (how == following::queue_only) return false;
      wait(*job);
      if (wrote) throw_once(*job);
    }
    return true;
  }

  /// For memory that is being freed: waits for its copies, and forgets that any has failed. If
  /// `keeper` is not null, the copies keep that instead of being waited for.
  void part_with(const array_bytes& bytes, const std::shared_ptr<const void>& keeper) noexcept {
    lock_type lock{mutex_};
    if (keeper && !failure_of([&] { leave_to_copies({bytes, true}, keeper); })) return;
    for (;;) {
      byte_use* found = nullptr;
      for_each_earlier({bytes, true}, [&](byte_use& each) { found = &each; });
      if (found == nullptr) return;
      const std::shared_ptr<copy_job> job = found->job->shared_from_this();
      wait(*job, lock);
      index_.erase(*found);
    }
  }

  /// Waits until the job is done, and does what it can of the work meanwhile.
  void wait(copy_job& job) noexcept {
    lock_type lock{mutex_};
    wait(job, lock);
  }

  /// Whether the job is done by `deadline`. It blocks in no call of the job's.
  [[nodiscard]] bool wait_until(copy_job& job,
                                std::chrono::steady_clock::time_point deadline) noexcept {
    constexpr std::chrono::microseconds poll_interval{100};
    for (lock_type lock{mutex_};;) {
      if (job.stage_ == stage::behind_device) reach_mark(job, lock, false);
      proceed(lock);
      const bool unserved = job.runner == run_by::caller;  // Then only its marks are left.
      if (unserved && job.stage_ == stage::runnable) run_here(job, lock);
      const auto now = std::chrono::steady_clock::now();
      if (is_done(job) || now >= deadline) return is_done(job);
      changed_.wait_until(lock, unserved ? std::min(deadline, now + poll_interval) : deadline);
    }
  }

  /// For a job that is done: throws its failure, unless the user has been told of it.
  void throw_once(copy_job& job) {
    const std::lock_guard lock{mutex_};
    for (byte_use& use : job.uses) index_.erase(use);
    throw_unless_told(job);
  }

  /// Stands for `wait` and `throw_once` in a forked child, whose schedule never knew the job.
  /// @throws unsupported unless the job was done at the fork.
  static void check_inherited(copy_job& job) {
    if (!is_done(job)) refuse_inherited_copy();
    throw_unless_told(job);
  }

  /// Makes the queue of `block` wait for the job, and first for its predecessors there. Where that
  /// cannot be, it waits itself. Returns false if the job has failed, or `how` forbade that wait.
  bool order_queue_after(const std::shared_ptr<copy_job>& job, const void* block, following how) {
    lock_type lock{mutex_};
    // Each job on the path, with the number of its predecessors that have been dealt with.
    std::vector<std::pair<std::shared_ptr<copy_job>, std::size_t>> path{{job, 0}};
    while (!path.empty()) {
      const auto [at, passed] = path.back();
      std::shared_ptr<copy_job> obstacle;
      if (at->ordered_ || is_done(*at)) {
        path.pop_back();
      } else if (at->orderable_on != block || at->failure_) {
        obstacle = at;
      } else if (passed == at->earlier_.size()) {
        if (!hold_queue_for(*at, lock)) obstacle = at;
      } else {
        ++path.back().second;
        const copy_job::predecessor& next = at->earlier_[passed];
        // Two copies that meet on the host are in order too, if one queue decides when both use it.
        const bool on_queue =
            next.block == block || (next.job->ordered_ && at->host_use_starts_on != nullptr &&
                                    at->host_use_starts_on == next.job->host_use_ends_on);
        on_queue ? void(path.emplace_back(next.job, 0)) : void(obstacle = next.job);
      }
      if (!obstacle || is_done(*obstacle)) continue;
      if (how == following::queue_only) return false;
      wait(*obstacle, lock);
    }
    return job->ordered_ || !job->failure_;
  }

 private:
  static void throw_unless_told(copy_job& job) {
    if (job.failure_ && !std::exchange(job.told_, true)) std::rethrow_exception(job.failure_);
  }

  void leave_to_copies(const byte_use& freed, const std::shared_ptr<const void>& keeper) {
    std::vector<byte_use*> failed;
    for_each_earlier(freed, [&](byte_use& each) {
      is_done(*each.job) ? failed.push_back(&each) : each.job->kept_memory.push_back(keeper);
    });
    for (byte_use* const each : failed) index_.erase(*each);
  }

  void wait(copy_job& job, lock_type& lock) noexcept {
    if (is_done(job)) return;
    const trace_range range{"wait for copy"};
    std::vector<std::shared_ptr<copy_job>> path;  // The predecessors that this thread is helping.
    const copy_job* helped = nullptr;
    for (proceed(lock); !is_done(job); proceed(lock)) {
      while (!path.empty() && is_done(*path.back())) path.pop_back();
      copy_job& at = path.empty() ? job : *path.back();
      while (at.first_open_ < at.earlier_.size() && is_done(*at.earlier_[at.first_open_].job)) {
        ++at.first_open_;
      }
      if (at.first_open_ < at.earlier_.size()) {
        if (failure_of([&] { path.push_back(at.earlier_[at.first_open_].job); })) {
          changed_.wait(lock);
        }
      } else if (at.stage_ == stage::behind_device) {
        reach_mark(at, lock, true);
      } else if (at.stage_ == stage::runnable) {
        run_here(at, lock);
      } else if (at.started_ && !at.finished_ && std::exchange(helped, &at) != &at) {
        unlocked(at, lock, [&] { at.help(); });
        settle(at);
      } else {
        changed_.wait(lock);
      }
    }
  }

  /// The job's predecessors are done, or the queue waits for them.
  bool hold_queue_for(copy_job& job, lock_type& lock) {
    if (job.stage_ != stage::running) {
      start(job, lock, [&, behind_all = job.blockers_ != 0] { job.start_early(behind_all); });
    }
    changed_.wait(lock, [&] { return job.started_ || job.finished_; });
    bool held = false;
    const std::exception_ptr failure =
        job.finished_ ? nullptr : unlocked(job, lock, [&] { held = job.hold_queue(); });
    for (byte_use& use : job.uses) {
      if (held && use.block == job.orderable_on) index_.erase(use);
    }
    job.ordered_ = job.ordered_ || held;
    settle(job);
    proceed(lock);
    if (failure) std::rethrow_exception(failure);
    return held;
  }
};

inline copy_order& copies() noexcept { return process_wide<copy_order>(); }

/// Call it before a module makes its first job.
inline void prepare_for_jobs() noexcept {
  // The workers may come to run this module's code, and a forked child has none of them.
  [[maybe_unused]] static const bool prepared = [] {
    static const char in_this_module = 0;
    keep_loaded(&in_this_module);
    return call_after_fork([] { ::new (&copies()) copy_order; });
  }();
}

/// Waits for the pending copies that conflict with an access, and throws as `copy_order::follow`.
inline void follow_copies(const array_bytes& bytes, access_mode mode) {
  if (!copies().any()) return;
  const byte_use use{bytes.without_gaps(), mode != access_mode::read_only};
  copies().follow(copies().before(use), following::on_host);
}

}  // namespace seam::detail
