#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <utility>

#include <seam/memory/detail/spin_lock.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/shape/size.hpp>
#include <seam/transfer/detail/cpu_share.hpp>
#include <seam/transfer/detail/piece_copy.hpp>
#include <seam/transfer/detail/pinned_store.hpp>
#include <seam/transfer/detail/staging_part.hpp>
#include <seam/transfer/detail/staging_plan.hpp>
#include <seam/transfer/detail/staging_ring.hpp>
#include <seam/transfer/detail/wait_times.hpp>
#include <seam/transfer/staging_link.hpp>

namespace seam::detail {

/// Moves transfers one way, in order, on whichever threads call `drive` and `copy_piece`.
///
/// The lock `driver_` is held during the link's calls, none of which waits for the device. The lock
/// `state_` is never held during one. A thread that has taken on a piece makes no driver call until
/// it has copied it. So `fill_in_callback` can finish even while the vendor's driver blocks every
/// other thread, as it may during a kernel's first launch.
template <staging_link Link>
class staging_lane {
 public:
  using part = staging_part<Link>;

  staging_lane(const typename Link::endpoint& endpoint, bool uploads, const staging_plan& plan,
               pinned_store<Link>& store, cpu_share& share)
      : link_{endpoint, uploads},
        ring_{uploads, round_up(plan.window_of(uploads), alignment) * plan.windows},
        plan_{plan},
        store_{store},
        share_{share} {}

  [[nodiscard]] std::size_t pinned_bytes() const noexcept {
    return memory_ != nullptr ? ring_.capacity() : 0;
  }

  [[nodiscard]] bool idle() const noexcept { return open_.load(std::memory_order_relaxed) == 0; }

  /// The pieces that threads could start on now.
  [[nodiscard]] std::size_t backlog() const noexcept {
    return backlog_.load(std::memory_order_relaxed);
  }

  /// Queues `job` in parts of about `window` bytes, or as one direct part if that is 0.
  void submit(transfer& job, const typename Link::address& device, typename Link::event after,
              std::size_t window) {
    const std::size_t total = window != 0 ? job.bytes() : 0;
    // Rounded to the nearest, so that a window-sized tile plus its halo is still one part.
    const std::size_t count = total > window ? (total + window / 2) / window : 1;
    const std::size_t each = round_up((total + count - 1) / count, alignment);
    if (total != 0) take_ring_memory();
    const state_lock lock{state_};
    ring_.reserve(count);
    append(job, device, total, each).after = std::move(after);
    share_.transfer_begins();
    ++open_;
    advance();
  }

  /// Enqueues the parts that are ready, unless another thread is at it.
  void issue_now() noexcept {
    if (const std::unique_lock driving{driver_, std::try_to_lock}) issue_ready();
  }

  /// The last part of `job`, or null if it was not submitted to this lane. The part's `job` member
  /// stops pointing at `job` when the transfer is complete.
  [[nodiscard]] const part* find(const transfer& job) noexcept {
    const state_lock lock{state_};
    return static_cast<const part*>(job.engine_data);
  }

  /// The parts of a withdrawn transfer stay in the ring, and pass through as empty ones.
  bool withdraw(transfer& job) noexcept {
    const state_lock lock{state_};
    part* const last = static_cast<part*>(job.engine_data);
    if (last->job != &job || last->begun) return false;
    for (part* each = last->first; each != last->next; each = each->next) {
      each->job = nullptr;
      each->bytes = 0;
    }
    advance();
    return true;
  }

  /// Enqueues `job` and all before it now, and holds the policy's queue. An upload need not be
  /// filled yet, but a download needs room in the ring.
  bool order_queue_after(transfer& job) {
    const std::lock_guard driving{driver_};
    state_lock lock{state_};
    part* const last = static_cast<part*>(job.engine_data);
    while (last->job == &job && !last->issued) {
      if (!job.is_pull() && !ring_.ready(*ring_.unissued())) return false;
      issue(*ring_.unissued(), lock);
    }
    if (last->job != &job || last->failure) return false;
    if (last->arrived) return true;
    lock.unlock();
    link_.hold_queue(last->sent);
    return true;
  }

  /// Makes the driver calls that are due, unless another thread is at it, and retires one part.
  bool drive() noexcept {
    if (idle()) return false;
    std::unique_lock driving{driver_, std::try_to_lock};
    if (!driving) return false;
    bool progress = issue_ready();
    state_lock lock{state_};
    while (ring_.in_flight() != nullptr && poll(*ring_.in_flight(), lock)) progress = true;
    part* const done = ring_.pop_finished();
    if (done == nullptr) return progress;
    const bool failed = static_cast<bool>(done->last->failure);
    lock.unlock();
    driving.unlock();
    // After a failure no event covers the part, and its memory must not be handed back in use.
    if (failed) failure_of([this] { link_.drain(); });
    retire(*done);
    return true;
  }

  /// Copies one piece between an array and the ring, if there is one to copy.
  bool copy_piece() noexcept {
    if (backlog() == 0) return false;
    state_lock lock{state_};
    if (backlog() == 0) return false;  // Under the lock it is exact.
    part* const from = ring_.claimable();
    const std::size_t start = from->claimed;
    const std::size_t count = std::min(from->piece, from->bytes - start);
    const bool failed = static_cast<bool>(from->last->failure);
    from->claimed += count;
    from->last->begun = true;
    ++copying_;
    advance();
    lock.unlock();

    const std::span piece{window_of(*from) + start, count};
    const auto failure = failed ? nullptr : move_piece(*from->job, from->offset + start, piece);
    lock.lock();
    if (failure && !from->last->failure) from->last->failure = failure;
    from->copied += count;
    --copying_;
    advance();
    return true;
  }

  /// What the oldest part is waiting for; nothing if that cannot be told just now.
  [[nodiscard]] std::optional<wait_cause> waiting_for() noexcept {
    const std::unique_lock driving{driver_, std::try_to_lock};
    if (!driving) return std::nullopt;
    state_lock lock{state_};
    const part* const oldest = ring_.in_flight();
    lock.unlock();
    if (oldest == nullptr) return wait_cause::host_copies;
    bool started = true;
    failure_of([&] { started = Link::reached(oldest->after); });
    return started ? wait_cause::link : wait_cause::kernels;
  }

 private:
  // It is held for nanoseconds, and sleeping on it would cost more than a piece.
  using state_lock = std::unique_lock<spin_lock>;

  static constexpr std::size_t alignment = staging_ring<part>::alignment;
  /// Linux lets one thread write to a file at a time, and the others spin. One waits its turn.
  static constexpr std::size_t most_file_writers = 2;

  void advance() noexcept {
    ring_.advance();
    std::size_t pieces = ring_.backlog();
    if (pieces != 0 && ring_.claimable()->writes_file) {
      pieces = std::min(pieces, most_file_writers - std::min(copying_, most_file_writers));
    }
    backlog_.store(pieces, std::memory_order_relaxed);
  }

  /// The ring keeps its staging buffer for as long as the store exists.
  void take_ring_memory() {
    if (memory_ != nullptr) return;
    std::byte* const taken = store_.take(ring_.capacity());
    if (std::byte* none = nullptr; !memory_.compare_exchange_strong(none, taken)) store_.put(taken);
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
      next.run = fill_in_callback;
      next.job = &job;
      next.lane = this;
      next.device = device;
      next.offset = offset;
      next.piece = plan_.piece_of(each, job.array().empty());
      next.writes_file = job.array().empty() && !job.is_pull();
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
    const bool unfilled = !ring_.ready(next);
    next.last->begun = true;
    next.arrived = next.job == nullptr || next.last->failure ||
                   !attempt(next, lock, [&] { next.enqueue(link_, window_of(next), unfilled); });
    next.issued = true;
    advance();
  }

  bool poll(part& oldest, state_lock& lock) noexcept {
    bool reached = true;
    attempt(oldest, lock, [&] { reached = Link::reached(oldest.sent); });
    if (!reached) return false;
    oldest.arrived = true;
    advance();
    return true;
  }

  /// Makes driver calls for a part, without `lock`. If they throw, its transfer fails.
  template <class Calls>
  bool attempt(part& each, state_lock& lock, Calls calls) noexcept {
    lock.unlock();
    const std::exception_ptr failure = failure_of(calls);
    lock.lock();
    if (failure && !each.last->failure) each.last->failure = failure;
    return !failure;
  }

  void retire(part& done) noexcept {
    done.after = {};
    done.sent = {};
    const bool is_last = done.last == &done;
    if (transfer* job = done.job; is_last && job != nullptr) job->complete(done.failure);
    const state_lock lock{state_};
    done.job = nullptr;
    done.failure = nullptr;
    ring_.recycle(done);
    if (!is_last) return;
    --open_;
    share_.transfer_ends();
  }

  /// Runs in the link's order, just before the device reads a part that was enqueued unfilled.
  static void fill_in_callback(link_callback& callback) noexcept {
    part& next = static_cast<part&>(callback);
    staging_lane& lane = *next.lane;
    state_lock lock{lane.state_};
    if (next.arrived) return;  // It has failed, and there may never be room for it.
    // The link has got this far, so all earlier parts have arrived.
    part* each = lane.ring_.in_flight();
    for (; each != nullptr && each != &next; each = each->next) each->arrived = true;
    lane.advance();
    while (next.copied != next.bytes) {
      lock.unlock();
      if (!lane.copy_piece()) std::this_thread::yield();
      lock.lock();
    }
  }

  Link link_;
  staging_ring<part> ring_;
  std::size_t copying_ = 0;  // The threads that have taken on a piece.
  const staging_plan& plan_;
  pinned_store<Link>& store_;
  cpu_share& share_;
  std::atomic<std::byte*> memory_{nullptr};

  // Idle threads watch these, so they keep off the lines that busy ones write.
  alignas(line_bytes) std::atomic<std::size_t> open_{0};
  std::atomic<std::size_t> backlog_{0};
  alignas(line_bytes) std::mutex driver_;
  alignas(line_bytes) spin_lock state_;
};

}  // namespace seam::detail
