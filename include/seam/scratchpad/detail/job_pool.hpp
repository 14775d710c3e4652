#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <seam/scratchpad/detail/tile_job.hpp>

namespace seam::detail {

/// Owns a pad's jobs, at stable addresses, and finds those in use by their tile. Its size follows
/// the most jobs ever in use at once, never the number of tiles.
class job_pool {
 public:
  [[nodiscard]] bool has_spare() const noexcept { return !spare_.empty(); }
  [[nodiscard]] std::size_t size() const noexcept { return jobs_.size(); }

  void add(std::unique_ptr<tile_job> job) {
    if (buckets_.size() < 2 * (jobs_.size() + 1)) rehash(std::bit_ceil(2 * (jobs_.size() + 1)));
    jobs_.push_back(std::move(job));
    spare_.push(*jobs_.back());
  }

  /// Needs `has_spare()`.
  tile_job& take(job_kind kind, std::size_t index) noexcept {
    tile_job& job = *spare_.back();  // The likeliest to be in the cache.
    spare_.remove(job);
    job.kind = kind;
    job.index = index;
    job.slot = no_slot;
    job.last_use = job.sequence = ++sequence_;
    job.phase.store(job_phase::queued, std::memory_order_relaxed);
    job.accepted.store(false, std::memory_order_relaxed);
    job.excused.store(false, std::memory_order_relaxed);
    job.resident = job.lent_early = job.unsaved = job.discarded = false;
    job.blank.store(kind == job_kind::blank_pull, std::memory_order_relaxed);
    job.holders = 1;
    in_use_.push(job);
    link(job);
    return job;
  }

  /// Makes an entry the newest job.
  void renew(tile_job& entry) noexcept {
    in_use_.remove(entry);
    in_use_.push(entry);
    entry.last_use = entry.sequence = ++sequence_;
  }

  /// Takes a job out of `find`'s sight.
  void unlink(tile_job& job) noexcept {
    tile_job** place = &buckets_[bucket_of(job.index)];
    while (*place != &job) place = &(*place)->next_alike;
    *place = job.next_alike;
  }

  /// A push must have been unlinked.
  void discard(tile_job& job) noexcept {
    if (job.is_entry()) unlink(job);
    job.discarded = true;
    recycle_if_unpinned(job);
  }

  void unpin(tile_job& job) noexcept {
    --job.pins;
    if (job.discarded) recycle_if_unpinned(job);
  }

  /// The first job of tile `index` that `wanted` accepts, or null. `wanted` may discard its job.
  template <class Predicate>
  tile_job* find(std::size_t index, Predicate&& wanted) const {
    for (tile_job* next = buckets_[bucket_of(index)]; next != nullptr;) {
      tile_job* job = std::exchange(next, next->next_alike);
      if (job->index == index && wanted(*job)) return job;
    }
    return nullptr;
  }

  /// The oldest job in use, which leads to the others by `age.next`. A pinned job keeps its place.
  [[nodiscard]] tile_job* oldest() const noexcept { return in_use_.front(); }
  [[nodiscard]] std::uint64_t last_sequence() const noexcept { return sequence_; }

 private:
  // Fibonacci hashing keeps a column of tiles, whose numbers share their low bits, spread out.
  [[nodiscard]] std::size_t bucket_of(std::size_t index) const noexcept {
    return static_cast<std::size_t>(std::uint64_t{index} * 0x9E3779B97F4A7C15U >> shift_);
  }

  void link(tile_job& job) noexcept {
    job.next_alike = std::exchange(buckets_[bucket_of(job.index)], &job);
  }

  void rehash(std::size_t count) {
    const auto old = std::exchange(buckets_, std::vector<tile_job*>(count));
    shift_ = 64 - std::countr_zero(count);
    for (tile_job* next : old) {
      while (next != nullptr) link(*std::exchange(next, next->next_alike));
    }
  }

  void recycle_if_unpinned(tile_job& job) noexcept {
    if (job.pins != 0) return;
    if (job.failure) job.failure = nullptr;
    in_use_.remove(job);
    spare_.push(job);
  }

  std::vector<std::unique_ptr<tile_job>> jobs_;
  std::vector<tile_job*> buckets_;
  job_list spare_;
  intrusive_list<tile_job, &tile_job::age> in_use_;
  std::uint64_t sequence_ = 0;
  int shift_ = 0;
};

}  // namespace seam::detail
