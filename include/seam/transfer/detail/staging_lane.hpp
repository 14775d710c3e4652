#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

#include <seam/memory/error_handler.hpp>
#include <seam/shape/size.hpp>
#include <seam/transfer/detail/lane_windows.hpp>
#include <seam/transfer/detail/ring_store.hpp>
#include <seam/transfer/detail/staging_part.hpp>
#include <seam/transfer/detail/staging_plan.hpp>
#include <seam/transfer/detail/staging_ring.hpp>
#include <seam/transfer/detail/wait_times.hpp>
#include <seam/transfer/staging_link.hpp>

namespace seam::detail {

/// Moves transfers one way, in order, on whichever threads call `drive` and `copy_piece`.
///
/// The lock `driver_` is held during the link's calls, none of which waits for the device.
template <staging_link Link>
class staging_lane : public lane_windows<Link> {
  using base = lane_windows<Link>;
  using base::advance, base::ring_, base::state_;
  using typename base::state_lock;

 public:
  using part = staging_part<Link>;

  /// The lane counts its unfinished transfers in `transfers` too.
  staging_lane(const typename Link::endpoint& endpoint, bool uploads, const staging_plan& plan,
               ring_store<Link>& store, std::atomic<std::size_t>& transfers)
      : base{uploads, plan.ring_bytes(uploads), store},
        endpoint_{endpoint},
        link_{endpoint, uploads},
        plan_{plan},
        transfers_{transfers} {}

  [[nodiscard]] bool idle() const noexcept { return open_.load(std::memory_order_relaxed) == 0; }

  /// Queues `job` in parts of about `window` bytes, or as one direct part if that is 0.
  void submit(transfer& job, const typename Link::address& device, typename Link::event after,
              std::size_t window, bool is_small) {
    const std::size_t total = window != 0 ? job.bytes() : 0;
    // Rounded to the nearest, so that a window-sized tile plus its halo is still one part.
    const std::size_t count = total > window ? (total + window / 2) / window : 1;
    const std::size_t each = round_up((total + count - 1) / count, alignment);
    state_lock lock{state_};
    if (total != 0) this->borrow_memory(endpoint_, lock);
    ring_.reserve(count);
    append(job, device, total, each, is_small).after = std::move(after);
    ++transfers_;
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

  /// Enqueues `job` and all before it now, ready or not, and holds the policy's queue.
  bool order_queue_after(transfer& job) {
    if (job.is_pull() && job.bytes() <= cheaper_than_callback) {
      while (this->copy_piece(&job)) {
      }
    }
    const std::lock_guard driving{driver_};
    state_lock lock{state_};
    part* const last = static_cast<part*>(job.engine_data);
    while (last->job == &job && !last->issued) issue_batch(lock);
    if (last->job != &job || last->failure) return false;
    if (last->arrived) return true;
    lock.unlock();
    link_.hold_queue(last->batch_end->sent);
    return true;
  }

  /// Makes the driver calls that are due, unless another thread is at it, and retires one batch.
  bool drive() noexcept {
    if (idle()) return false;
    std::unique_lock driving{driver_, std::try_to_lock};
    if (!driving) return false;
    bool progress = issue_ready();
    state_lock lock{state_};
    while (ring_.in_flight() != nullptr && poll(*ring_.in_flight(), lock)) progress = true;
    part* const done = ring_.pop_finished();
    if (done == nullptr) return progress;
    bool failed = static_cast<bool>(done->last->failure);
    part* end = done;
    while (end != done->batch_end && ring_.pop_finished() != nullptr) {
      end = end->next;
      failed = failed || end->last->failure;
    }
    lock.unlock();
    driving.unlock();
    // After a failure no event covers the part, and its memory must not be handed back in use.
    if (failed) failure_of([this] { link_.drain(); });
    for_each_part(*done, *end, [this](part& each) { retire(each); });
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
  static constexpr std::size_t alignment = ring_entry::alignment;
  /// Copying this much takes less time than a callback does.
  static constexpr std::size_t cheaper_than_callback = std::size_t{256} << 10;

  /// The threads wait for a whole batch, so it is well short of a ring.
  static constexpr std::size_t most_batched_bytes = std::size_t{2} << 20;

  /// Returns the first part.
  part& append(transfer& job, const typename Link::address& device, std::size_t total,
               std::size_t each, bool is_small) noexcept {
    part& last = ring_.take();
    last.begun = false;
    job.engine_data = &last;
    for (std::size_t offset = 0; offset == 0 || offset < total;
         offset += std::max<std::size_t>(each, 1)) {
      part& next = total - offset > each ? ring_.take() : last;
      if (offset == 0) last.first = &next;
      next.run = base::make_batch_ready;
      next.job = &job;
      if (next.lane == nullptr) next.lane = this;  // It is read without the lock.
      next.device = device;
      next.offset = offset;
      const bool of_file = !internals::of(job).array.in_memory();
      next.piece = is_small ? base::piece_of_small_parts : plan_.piece_of(each, of_file);
      next.writes_file = of_file && !job.is_pull();
      next.is_small = is_small;
      next.last = &last;
      ring_.append(next, std::min(each, total - offset));
    }
    return *last.first;
  }

  bool issue_ready() noexcept {
    state_lock lock{state_};
    bool progress = false;
    for (; ring_.unissued() != nullptr && ring_.ready(*ring_.unissued()); progress = true) {
      issue_batch(lock);
    }
    return progress;
  }

  /// A driver queues only a few dozen callbacks, so parts that are not ready share one for each
  /// half of the ring. The threads then work on one half while the link carries the other.
  part& end_of_batch(part& first) noexcept {
    if (!ring_.ready(first)) return ring_.half_ring_from(first, *first.last);
    part* end = &first;
    for (std::size_t count = 1; first.is_small && count < base::longest_batch; ++count) {
      if (end->next == nullptr || !end->next->is_small || !ring_.ready(*end->next)) break;
      if (end->next->position - first.position >= most_batched_bytes) break;
      end = end->next;
    }
    return *end;
  }

  /// Enqueues the next parts, and one event after them.
  void issue_batch(state_lock& lock) noexcept {
    part& first = *ring_.unissued();
    part& end = end_of_batch(first);
    const bool early = !ring_.ready(first);
    bool any = false;
    for_each_part(first, end, [&](part& each) {
      each.batch_end = &end;
      each.last->begun = true;
      const bool calls_back = early && &each == &first;
      const auto enqueue = [&] { each.enqueue(link_, this->window_of(each), calls_back); };
      each.arrived =
          each.job == nullptr || each.last->failure || !attempt(each, each, lock, enqueue);
      each.issued = true;
      any = any || !each.arrived;
    });
    if (any && !attempt(first, end, lock, [&] { end.sent = link_.submit(); })) {
      for_each_part(first, end, [](part& each) { each.arrived = true; });
    }
    advance();
  }

  bool poll(part& oldest, state_lock& lock) noexcept {
    part& end = *oldest.batch_end;
    bool reached = true;
    // If the poll fails, a wait tells whether the copy has too. Its source may be gone by now, so a
    // copy that did arrive must not be given up.
    attempt(oldest, end, lock, [&] {
      if (failure_of([&] { reached = Link::reached(end.sent); })) Link::wait(end.sent);
    });
    if (!reached) return false;
    for_each_part(oldest, end, [](part& each) { each.arrived = true; });
    advance();
    return true;
  }

  /// Makes driver calls for some parts, without `lock`. If they throw, those parts' transfers fail.
  template <class Calls>
  bool attempt(part& first, part& end, state_lock& lock, Calls calls) noexcept {
    lock.unlock();
    const std::exception_ptr failure = failure_of(calls);
    lock.lock();
    if (failure) for_each_part(first, end, [&](part& each) { each.fail(failure); });
    return !failure;
  }

  void retire(part& done) noexcept {
    done.after = {};
    done.sent = {};
    const bool is_last = done.last == &done;
    if (is_last) {
      state_lock lock{state_};
      // This comes first, so that whatever follows the transfer finds the ring in the store.
      if (--open_ == 0) this->return_memory();
      lock.unlock();
      if (transfer* const job = done.job) job->complete(done.failure);
    }
    const state_lock lock{state_};
    done.job = nullptr;
    done.failure = nullptr;
    ring_.recycle(done);
    if (is_last) --transfers_;
  }

  const typename Link::endpoint& endpoint_;
  Link link_;
  const staging_plan& plan_;
  std::atomic<std::size_t>& transfers_;

  // Idle threads watch this, so it keeps off the lines that busy ones write.
  alignas(line_bytes) std::atomic<std::size_t> open_{0};
  alignas(line_bytes) std::mutex driver_;
};

}  // namespace seam::detail
