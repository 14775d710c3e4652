#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <seam/scratchpad/detail/job_pool.hpp>
#include <seam/scratchpad/detail/neighbourhood.hpp>
#include <seam/scratchpad/detail/tile_job.hpp>

namespace seam::detail {

/// Decides which tile has which slot, and when a copy may start. It copies nothing, allocates
/// nothing after construction and has no lock.
///
/// Copies whose parts of the array overlap run in the order in which they were asked for, unless
/// both read. A job only ever waits for earlier jobs, so there is no cycle.
class tile_schedule {
 public:
  tile_schedule(const neighbourhood& nearby, std::size_t slot_count) : near_{nearby} {
    free_slots_.reserve(slot_count);
    while (slot_count > 0) free_slots_.push_back(--slot_count);
  }

  job_pool jobs;
  job_list ready;  ///< Jobs for the engine.

  [[nodiscard]] bool idle() const noexcept { return in_flight_ == 0; }

  /// Takes a hold on the resident entry of a tile, if there is one.
  tile_job* share(std::size_t index) noexcept {
    tile_job* entry = jobs.find(index, [](const tile_job& job) { return job.resident; });
    if (entry != nullptr) hold(*entry);
    return entry;
  }

  [[nodiscard]] bool full() const noexcept {
    return free_slots_.empty() && unheld_.empty() && draining_.empty();
  }

  /// Needs a spare job, and `!full()`.
  tile_job& pull(job_kind kind, std::size_t index) noexcept {
    tile_job& entry = jobs.take(kind, index);
    entry.resident = kind == job_kind::pull;
    ++in_flight_;
    place(entry);
    return entry;
  }

  /// Turns a blank entry into the pull of its tile, in the slot that it has.
  void fetch(tile_job& entry) noexcept {
    jobs.renew(entry);
    entry.kind = job_kind::pull;
    entry.accepted.store(false, std::memory_order_relaxed);
    entry.phase.store(job_phase::queued, std::memory_order_relaxed);
    ++in_flight_;
    start(entry);
  }

  /// Needs a spare job. Unless it is a write-back, it uses up a hold on `entry`.
  tile_job& push(job_kind kind, tile_job& entry) noexcept {
    tile_job& job = jobs.take(kind, entry.index);
    job.entry = &entry;
    job.slot = entry.slot;
    entry.last_use = job.sequence;
    entry.pushes.fetch_add(1, std::memory_order_relaxed);
    ++in_flight_;
    ++pushes_in_flight_;
    if (kind != job_kind::push_elsewhere) forget_around(entry.index);
    // Without a halo the tile is exactly what the source will hold, so whoever keeps it can share
    // it.
    const bool kept = kind == job_kind::write_back || (kind == job_kind::push && entry.holders > 1);
    entry.resident = kept && !near_.has_halo() && !entry.blank;
    job.unsaved = std::exchange(entry.unsaved, false);
    if (kind != job_kind::write_back) release(entry);
    start(job);
    return job;
  }

  void release(tile_job& job) noexcept {
    --job.holders;
    if (job.is_entry()) return reclassify(job);
    if (job.over()) jobs.discard(job);
  }

  /// Ends a job that is not with the engine any more. A push that did not succeed takes a hold on
  /// its entry, for its request to give back.
  void finish(tile_job& job, job_phase outcome) noexcept {
    if (job.blocker != nullptr) std::exchange(job.blocker, nullptr)->followers.remove(job);
    ready.remove(job);
    if (tile_job* predecessor = std::exchange(job.predecessor, nullptr)) {
      predecessor->successor = nullptr;
      reclassify(*predecessor);
    }
    job.phase.store(outcome, std::memory_order_release);
    --in_flight_;
    while (tile_job* follower = job.followers.pop()) start(*follower);

    tile_job& entry = job.is_entry() ? job : *job.entry;
    if (outcome != job_phase::succeeded) entry.resident = false;
    if (!job.is_entry()) {
      --pushes_in_flight_;
      jobs.unlink(job);
      entry.pushes.fetch_sub(1, std::memory_order_release);
      if (job.holders == 0) {
        jobs.discard(job);
      } else if (outcome != job_phase::succeeded) {
        if (job.kind == job_kind::write_back && entry.last_use == job.sequence)
          entry.unsaved = job.unsaved;
        hold(entry);
      }
    }
    if (entry.holders == 0 || entry.successor != nullptr) reclassify(entry);
  }

  /// Keeps later pulls from sharing `job`.
  void forget(tile_job& job) noexcept {
    if (std::exchange(job.resident, false)) reclassify(job);
  }

  void forget_around(std::size_t index) noexcept {
    for_each_around(index, [&](tile_job& job) { forget(job); });
  }

  /// Visits the jobs of a tile, and of those whose halo touches it. `visit` may forget its job.
  template <class Visit>
  void for_each_around(std::size_t index, Visit&& visit) const {
    near_.for_each(index, [&](std::size_t nearby) {
      jobs.find(nearby, [&](tile_job& job) {
        visit(job);
        return false;
      });
    });
  }

  /// The job that has to end first for `job` to make progress, which may be `job` itself.
  [[nodiscard]] tile_job& first_obstacle(tile_job& job) const noexcept {
    tile_job* next = &job;
    while (next->blocker != nullptr || next->predecessor != nullptr) {
      next = next->blocker != nullptr ? next->blocker : copy_using(*next->predecessor);
    }
    return *next;
  }

  /// A job in flight that uses the slot of `entry`, or null.
  [[nodiscard]] tile_job* copy_using(tile_job& entry) const noexcept {
    if (!entry.over()) return &entry;
    return jobs.find(entry.index, [&](const tile_job& job) {
      return !job.is_entry() && job.entry == &entry && !job.over();
    });
  }

 private:
  void hold(tile_job& entry) noexcept {
    ++entry.holders;
    if (!unheld_.remove(entry)) draining_.remove(entry);
  }

  void place(tile_job& entry) noexcept {
    if (!free_slots_.empty()) {
      entry.slot = free_slots_.back();
      free_slots_.pop_back();
      return start(entry);
    }
    if (tile_job* oldest = unheld_.pop()) {
      entry.slot = oldest->slot;
      oldest->resident = false;
      jobs.discard(*oldest);
      return start(entry);
    }
    tile_job* predecessor = draining_.front();
    // A pull is placed again if the slot that it was promised stays held. It must then skip slots
    // with a push newer than itself, since that push may be waiting for this pull.
    while (predecessor != nullptr && predecessor->last_use > entry.sequence) {
      predecessor = predecessor->rest.next;
    }
    if (predecessor == nullptr) return finish(entry, job_phase::starved);
    predecessor->resident = false;
    predecessor->successor = &entry;
    entry.predecessor = predecessor;
    reclassify(*predecessor);
  }

  /// Puts an entry where its state says it belongs.
  void reclassify(tile_job& entry) noexcept {
    const bool busy = !entry.over() || entry.pushes.load(std::memory_order_relaxed) != 0;
    if (!unheld_.remove(entry)) draining_.remove(entry);
    if (entry.holders == 0 && busy) {
      if (entry.successor == nullptr) draining_.push(entry);
      return;
    }
    if (entry.holders == 0 && entry.resident) return unheld_.push(entry);
    if (entry.holders == 0) {
      if (entry.slot != no_slot) free_slots_.push_back(entry.slot);
      jobs.discard(entry);
    }
    if (tile_job* successor = std::exchange(entry.successor, nullptr)) {
      successor->predecessor = nullptr;
      place(*successor);
    }
  }

  void start(tile_job& job) noexcept {
    // A blank tile has nothing of its own to write.
    if (job.kind == job_kind::blank_pull || (!job.is_entry() && job.entry->blank)) {
      return finish(job, job_phase::succeeded);
    }
    job.blocker = find_blocker(job);
    (job.blocker != nullptr ? job.blocker->followers : ready).push(job);
  }

  [[nodiscard]] tile_job* find_blocker(const tile_job& job) const noexcept {
    if (pushes_in_flight_ == 0 || job.kind == job_kind::push_elsewhere) return nullptr;
    const auto conflicts = [&](const tile_job& other) {
      if (other.over() || other.sequence >= job.sequence) return false;
      if (other.kind == job_kind::blank_pull || other.kind == job_kind::push_elsewhere)
        return false;
      return job.is_entry() != other.is_entry() || (!job.is_entry() && other.index == job.index);
    };
    tile_job* found = nullptr;
    near_.for_each(job.index, [&](std::size_t nearby) {
      if (found == nullptr) found = jobs.find(nearby, conflicts);
    });
    return found;
  }

  using entry_list = intrusive_list<tile_job, &tile_job::rest>;

  neighbourhood near_;
  std::vector<std::size_t> free_slots_;
  entry_list unheld_;    ///< Resident and idle, the least recently used first.
  entry_list draining_;  ///< Only waiting for copies, and promised to nobody.
  std::size_t in_flight_ = 0;
  std::size_t pushes_in_flight_ = 0;
};

}  // namespace seam::detail
