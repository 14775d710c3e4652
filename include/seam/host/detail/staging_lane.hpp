#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <mutex>
#include <span>
#include <thread>
#include <utility>

#include <seam/core/detail/spin_lock.hpp>
#include <seam/core/size.hpp>
#include <seam/host/detail/staging_crew.hpp>
#include <seam/host/detail/staging_link.hpp>
#include <seam/host/detail/staging_pace.hpp>
#include <seam/host/detail/staging_part.hpp>
#include <seam/host/detail/staging_plan.hpp>
#include <seam/host/detail/staging_ring.hpp>
#include <seam/host/detail/window_copy.hpp>

namespace seam::detail {

/// Moves transfers one way, in order, on whichever threads call `drive` and `copy_piece`.
///
/// `driver_` is held across the link's calls, and `state_` never is. A thread that has claimed a
/// piece makes no driver call until it is copied. So `fill_at_gate` gets through even while the
/// driver makes every other thread wait for the device, as a first launch or a free may.
template <staging_link Link>
class staging_lane {
 public:
  using part = staging_part<Link>;

  staging_lane(const typename Link::site& site, bool uploads, const staging_plan& plan,
               staging_crew& crew, staging_pace& pace)
      : link_{site, uploads},
        ring_{uploads, round_up(plan.window, staging_ring<part>::alignment) * plan.windows},
        window_{plan.window},
        crew_{crew},
        pace_{pace} {}

  [[nodiscard]] std::size_t pinned_bytes() const noexcept {
    return memory_ != nullptr ? ring_.capacity() : 0;
  }

  [[nodiscard]] bool idle() const noexcept { return open_.load(std::memory_order_relaxed) == 0; }

  /// Queues `job` in parts of about `window` bytes, or as one direct part if that is 0.
  void submit(transfer& job, const typename Link::address& device, typename Link::mark after,
              std::size_t window) {
    const std::size_t total = window != 0 ? job.bytes() : 0;
    // Rounding to the nearest keeps a window's worth of tile whole in spite of its halo.
    const std::size_t count = total > window ? (total + window / 2) / window : 1;
    const std::size_t each = round_up((total + count - 1) / count, staging_ring<part>::alignment);
    if (total != 0) pin();
    {
      const state_lock lock{state_};
      ring_.reserve(count);
      append(job, device, total, each).after = std::move(after);
      crew_.open();
      ++open_;
      settle();
    }
    if (const std::unique_lock driving{driver_, std::try_to_lock}) issue_ready();
    crew_.rouse(std::max<std::size_t>(1, total / staging_plan::smallest_piece / 2));
  }

  /// The last part of `job`, whose `job` changes once that is complete. Null if it was never here.
  [[nodiscard]] const part* find(const transfer& job) noexcept {
    const state_lock lock{state_};
    return static_cast<const part*>(job.engine_data);
  }

  /// Its parts keep their places, and pass through as empty ones.
  bool withdraw(transfer& job) noexcept {
    const state_lock lock{state_};
    part* const last = static_cast<part*>(job.engine_data);
    if (last->job != &job || last->begun) return false;
    for (part* each = last->first; each != last->next; each = each->next) {
      each->job = nullptr;
      each->bytes = 0;
    }
    settle();
    return true;
  }

  /// Enqueues the upload `job` and all before it now, filled or not, and holds the policy's queue.
  bool order_queue_after(transfer& job) {
    const std::lock_guard driving{driver_};
    state_lock lock{state_};
    part* const last = static_cast<part*>(job.engine_data);
    while (last->job == &job && !last->issued) issue(*ring_.unissued(), lock);
    if (last->job != &job || last->failure) return false;
    if (last->landed) return true;
    lock.unlock();
    link_.hold_queue(last->mark);
    return true;
  }

  /// Makes the driver calls that are due, unless another thread is at it, and completes a transfer.
  bool drive() noexcept {
    if (idle()) return false;
    std::unique_lock driving{driver_, std::try_to_lock};
    if (!driving) return false;
    bool progress = issue_ready();
    state_lock lock{state_};
    while (ring_.crossing() != nullptr && poll(*ring_.crossing(), lock)) progress = true;
    part* done = ring_.pop_finished();
    if (done == nullptr) return progress;
    lock.unlock();
    driving.unlock();
    retire(*done);
    return true;
  }

  /// Copies one piece between an array and the ring, if there is one to copy.
  bool copy_piece(bool alone) noexcept {
    if (backlog_.load(std::memory_order_relaxed) == 0) return false;
    state_lock lock{state_};
    part* const from = ring_.claimable();
    if (from == nullptr) return false;
    const std::size_t start = from->claimed;
    const std::size_t count = std::min(from->piece, from->bytes - start);
    const bool failed = static_cast<bool>(from->last->failure);
    from->claimed += count;
    from->last->begun = true;
    settle();
    const std::size_t wanted = backlog_ / from->piece;
    lock.unlock();
    crew_.rouse(wanted);
    const auto began = staging_clock::now();
    const std::span piece{window_of(*from) + start, count};
    const transfer& job = *from->job;
    if (!failed && job.is_pull()) gather_piece(job, from->offset + start, piece, alone);
    if (!failed && !job.is_pull()) scatter_piece(job, from->offset + start, piece, alone);
    const auto took = staging_clock::now() - began;
    lock.lock();
    from->copied += count;
    from->copying += took;
    settle();
    return true;
  }

 private:
  // It is held for nanoseconds, and sleeping on it would cost more than a piece.
  using state_lock = std::unique_lock<spin_lock>;

  void settle() noexcept {
    ring_.settle();
    backlog_.store(ring_.backlog(), std::memory_order_relaxed);
  }

  void pin() {
    if (memory_ != nullptr) return;
    const std::lock_guard lock{pinning_};
    if (memory_ == nullptr) memory_ = link_.pin(ring_.capacity());
  }

  std::byte* window_of(const part& each) const noexcept {
    return each.bytes != 0 ? memory_ + ring_.offset_of(each) : nullptr;
  }

  /// Returns the first part.
  part& append(transfer& job, const typename Link::address& device, std::size_t total,
               std::size_t each) noexcept {
    part& last = ring_.take();
    last.begun = false;
    job.engine_data = &last;
    for (std::size_t offset = 0; offset == 0 || offset < total;
         offset += std::max<std::size_t>(each, 1)) {
      part& next = total - offset > each ? ring_.take() : last;
      if (offset == 0) last.first = &next;
      next.run = fill_at_gate;
      next.job = &job;
      next.lane = this;
      next.device = device;
      next.offset = offset;
      next.piece = std::clamp(round_up(each / 16, staging_ring<part>::alignment),
                              staging_plan::smallest_piece, 2 * staging_plan::largest_piece);
      next.copying = next.crossing = {};
      next.last = &last;
      ring_.append(next, std::min(each, total - offset));
    }
    return *last.first;
  }

  bool issue_ready() noexcept {
    state_lock lock{state_};
    bool progress = false;
    for (; ring_.unissued() != nullptr && ring_.ready(*ring_.unissued()); progress = true) {
      issue(*ring_.unissued(), lock);
    }
    return progress;
  }

  void issue(part& next, state_lock& lock) noexcept {
    const bool gated = !ring_.ready(next);
    next.last->begun = true;
    next.issued_at = staging_clock::now();
    next.landed = next.job == nullptr || next.last->failure ||
                  !attempt(next, lock, [&] { next.enqueue(link_, window_of(next), gated); });
    next.issued = true;
    settle();
  }

  bool poll(part& oldest, state_lock& lock) noexcept {
    bool reached = true;
    attempt(oldest, lock, [&] { reached = link_.reached(oldest.mark); });
    if (!reached) return false;
    const auto now = staging_clock::now();
    oldest.crossing = now - std::max(oldest.issued_at, std::exchange(landed_at_, now));
    oldest.landed = true;
    settle();
    return true;
  }

  /// After a failure, nothing may still be on its way when the memory is handed back.
  template <class Calls>
  bool attempt(part& each, state_lock& lock, Calls calls) noexcept {
    lock.unlock();
    std::exception_ptr failure = failure_of(calls);
    if (failure) failure_of([this] { link_.drain(); });
    lock.lock();
    if (failure && !each.last->failure) each.last->failure = failure;
    return !failure;
  }

  template <class Calls>
  static std::exception_ptr failure_of(Calls calls) noexcept {
    try {
      calls();
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

  void retire(part& done) noexcept {
    if (2 * done.bytes > window_ && done.crossing.count() != 0) {
      pace_.observe(done.bytes, done.copying, done.crossing);
    }
    done.after = {};
    done.mark = {};
    const bool is_last = done.last == &done;
    if (transfer* job = done.job; is_last && job != nullptr) job->complete(done.failure);
    const state_lock lock{state_};
    done.job = nullptr;
    done.failure = nullptr;
    ring_.recycle(done);
    if (!is_last) return;
    --open_;
    crew_.close();
  }

  /// Runs in the link's order, just before the device reads a part that was enqueued unfilled.
  static void fill_at_gate(link_callback& gate) noexcept {
    part& next = static_cast<part&>(gate);
    auto& lane = *static_cast<staging_lane*>(next.lane);
    state_lock lock{lane.state_};
    // The link has got this far, so the places of all earlier parts are free without asking it.
    for (part* each = lane.ring_.crossing(); each != nullptr && each != &next; each = each->next) {
      each->landed = true;
    }
    lane.settle();
    while (next.copied != next.bytes) {
      lock.unlock();
      if (!lane.copy_piece(false)) std::this_thread::yield();
      lock.lock();
    }
  }

  Link link_;
  staging_ring<part> ring_;
  std::size_t window_;
  staging_crew& crew_;
  staging_pace& pace_;
  staging_clock::time_point landed_at_;
  std::mutex pinning_;
  std::atomic<std::byte*> memory_{nullptr};
  // Idle threads watch these, so they keep off the lines that busy ones write.
  alignas(line_bytes) std::atomic<std::size_t> open_{0};
  std::atomic<std::size_t> backlog_{0};
  alignas(line_bytes) std::mutex driver_;
  alignas(line_bytes) spin_lock state_;
};

}  // namespace seam::detail
