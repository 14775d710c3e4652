#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include <seam/memory/detail/array_watch.hpp>
#include <seam/memory/error.hpp>
#include <seam/platform/fork.hpp>
#include <seam/scratchpad/detail/tile_bytes.hpp>
#include <seam/scratchpad/detail/tile_dispatcher.hpp>
#include <seam/scratchpad/detail/tile_job.hpp>

namespace seam::detail {

/// The part of a pad that depends on neither element, policy nor engine: it starts requests, and
/// counts who holds each job. The pad and its handles own it together.
class tile_cache : public tile_dispatcher, public array_watch {
 public:
  /// Returns a held entry. `describe(job)` tells a new job what to copy.
  template <class Describe>
  tile_job& pull(job_kind kind, std::size_t index, Describe&& describe) {
    std::unique_lock lock{mutex_};
    adopt_if_inherited();
    if (tile_job* shared = schedule_.share(index)) {
      ++owners_;
      return *shared;
    }
    if (schedule_.full()) throw_scratch_full(index);
    if (!schedule_.jobs.has_spare()) reserve(schedule_.jobs.size() + 1);
    tile_job& entry = schedule_.pull(kind, index);
    if (kind == job_kind::pull) describe(entry);
    record_fences(entry);
    ++owners_;
    return launch(lock, entry);
  }

  /// Returns a held push. Unless it is a write-back, it uses up a hold on `entry`.
  template <class Describe>
  tile_job& push(job_kind kind, tile_job& entry, Describe&& describe) {
    std::unique_lock lock{mutex_};
    adopt_if_inherited();
    if (!schedule_.jobs.has_spare()) reserve(schedule_.jobs.size() + 1);
    tile_job& job = schedule_.push(kind, entry);
    describe(job);
    record_fences(job);
    if (kind == job_kind::write_back) ++owners_;
    return launch(lock, job);
  }

  /// Fetches the tile of a blank entry after all. If that fails, the entry stays blank.
  template <class Describe>
  void fetch(tile_job& entry, Describe&& describe) {
    std::unique_lock lock{mutex_};
    if (entry.over()) {
      describe(entry);
      schedule_.fetch(entry);
      record_fences(entry);
    }
    if (!wait(lock, entry)) throw_deadlock(entry);
    if (entry.failure) {
      entry.phase = job_phase::succeeded;
      std::rethrow_exception(std::exchange(entry.failure, nullptr));
    }
    entry.blank = false;
  }

  /// One more hold on an entry that the caller holds, for a guard.
  void hold_for_guard(tile_job& entry) noexcept {
    const std::lock_guard lock{mutex_};
    ++entry.holders;
    ++owners_;
  }

  /// Gives up a hold on an entry. A pull that nobody else wants is cancelled if it has not started.
  void release_entry(tile_job& entry, bool edited, bool accounted_for) noexcept {
    if (inherited()) return;
    std::unique_lock lock{mutex_};
    report_unsaved_edits(entry, accounted_for);
    if (edited) entry.resident = false;
    // The user is being told of another failure, and nothing has read this tile.
    if (!entry.is(job_phase::succeeded) && !entry.lent_early && std::uncaught_exceptions() != 0) {
      entry.excused = true;
    }
    if (entry.holders == 1 && !entry.over()) try_cancel(entry);
    if (entry.holders == 1 && entry.is(job_phase::failed)) report_uncollected(entry);
    release(lock, entry);
  }

  /// Gives up the hold on a push, and with it the tile of one that did not succeed.
  void release_push(tile_job& job, bool report_loss) noexcept {
    if (inherited()) return;
    std::unique_lock lock{mutex_};
    if (job.over() && !job.is(job_phase::succeeded) && job.entry != nullptr) {
      if (report_loss) report_lost_write(job.index, job.failure);
      report_unsaved_edits(*job.entry, report_loss);
      schedule_.release(*job.entry);
    }
    release(lock, job);
  }

  /// Moves the hold that a failed push has on its entry to the caller.
  tile_job& reclaim(tile_job& job) noexcept {
    const std::lock_guard lock{mutex_};
    ++owners_;
    return *std::exchange(job.entry, nullptr);
  }

  /// Gives up the caller's hold if it returns true. A shared pull goes on for its other holders.
  bool cancel_pull(tile_job& entry) noexcept {
    std::unique_lock lock{mutex_};
    if (entry.over() || entry.lent_early || (entry.holders == 1 && !try_cancel(entry)))
      return false;
    release(lock, entry);
    return true;
  }

  bool cancel_push(tile_job& job) noexcept {
    std::unique_lock lock{mutex_};
    const bool cancelled = try_cancel(job);
    proceed(lock);
    return cancelled;
  }

  void forget(std::size_t index) noexcept {
    const std::lock_guard lock{mutex_};
    schedule_.forget_around(index);
  }

  void forget_all() noexcept {
    const std::lock_guard lock{mutex_};
    forget_entries();
  }

  /// Leaves nothing in flight, held or resident.
  void reset() {
    std::unique_lock lock{mutex_};
    drain(lock);
    if (owners_ != 1 || !schedule_.idle()) {
      throw coherence_error{
          "set_source: the scratchpad still has tiles, guards or requests of its old source; end "
          "them first"};
    }
    forget_entries();
  }

  /// The pad's own ownership ends.
  void close() noexcept {
    if (inherited()) return;
    std::unique_lock lock{mutex_};
    while (!schedule_.idle() || dispatching_) {
      drain(lock);
      if (dispatching_) sleep(lock);
    }
    lock.unlock();
    stop_watching();
    lock.lock();
    disown(lock);
  }

  /// Whether this is a forked child that has made no request of the pad.
  [[nodiscard]] bool inherited() const noexcept { return used_in_.inherited(); }

 protected:
  tile_cache(const neighbourhood& nearby, std::size_t slot_count)
      : tile_dispatcher{nearby, slot_count} {}

  void reserve(std::size_t jobs) {
    while (schedule_.jobs.size() < jobs) schedule_.jobs.add(make_job());
  }

 private:
  virtual std::unique_ptr<tile_job> make_job() = 0;
  /// The bytes of the source that a pull of the tile reads.
  [[nodiscard]] virtual array_bytes bytes_of_tile(std::size_t index) const noexcept = 0;
  [[nodiscard]] virtual tile_run tiles_of(const array_bytes& part) const noexcept = 0;

  bool on_access(const access_notice& notice) noexcept final {
    if (inherited()) return true;
    std::unique_lock lock{mutex_};
    if (!notice.writes && schedule_.idle()) return true;
    const auto conflicts = [&](const tile_job& job) {
      if (job.over() || job.kind == job_kind::push_elsewhere) return false;
      // A tile's copy claims the gaps between its rows too. Only another tile's copy may use them.
      const array_bytes used = bytes_of_tile(job.index);
      return (notice.writes || !job.is_entry()) &&
             notice.bytes.overlaps(notice.bytes.pitch == 0 ? used.without_gaps() : used);
    };
    bool busy = false;
    for_each_job_near(tiles_of(notice.bytes), [&](tile_job& job) {
      busy = busy || conflicts(job);
      if (notice.writes && job.resident && notice.bytes.overlaps(bytes_of_tile(job.index))) {
        schedule_.forget(job);
      }
    });
    if (!busy || !notice.waits) return !busy;
    drain(lock, conflicts);
    return true;
  }

  /// Visits at least the jobs whose tiles or halos touch the run, by the shorter of two ways.
  template <class Visit>
  void for_each_job_near(const tile_run& run, Visit visit) {
    if (run.last - run.first >= schedule_.jobs.size()) return for_each_job(visit);
    for (std::size_t index = run.first; index < run.last; ++index) {
      schedule_.for_each_around(index, visit);
    }
  }

  /// `visit` may forget its job.
  template <class Visit>
  void for_each_job(Visit visit) {
    for (tile_job* next = schedule_.jobs.oldest(); next != nullptr;) {
      visit(*std::exchange(next, next->age.next));
    }
  }

  /// A forked child's writes have not been heard until now.
  void adopt_if_inherited() noexcept {
    if (!inherited()) return;
    used_in_ = {};
    forget_entries();
  }

  /// A failed write-back leaves the edits to the tile's holders, and the last of them loses them
  /// unless they were dropped or reported.
  static void report_unsaved_edits(tile_job& entry, bool accounted_for) noexcept {
    if (accounted_for) entry.unsaved = false;
    if (entry.unsaved && entry.holders == 1 && std::uncaught_exceptions() == 0) {
      report_lost_write(entry.index, nullptr);
    }
  }

  void forget_entries() noexcept {
    for_each_job([&](tile_job& job) { schedule_.forget(job); });
  }

  void release(std::unique_lock<std::mutex>& lock, tile_job& job) noexcept {
    schedule_.release(job);
    proceed(lock);
    disown(lock);
  }

  void disown(std::unique_lock<std::mutex>& lock) noexcept {
    const bool last = --owners_ == 0;
    lock.unlock();
    if (last) delete this;
  }

  std::size_t owners_ = 1;

  process_stamp used_in_;
};

}  // namespace seam::detail
