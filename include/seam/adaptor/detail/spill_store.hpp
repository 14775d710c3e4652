#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <seam/adaptor/detail/spill_ledger.hpp>
#include <seam/adaptor/detail/vacated_frames.hpp>
#include <seam/adaptor/forwarding_driver.hpp>
#include <seam/memory/lend.hpp>

namespace seam::detail {

/// Gives frames to the buffers of a `spilling` policy, and takes them from others.
///
/// A frame that fits passes straight to its next buffer. The rule of order then puts the new
/// contents behind the old ones' kernels and write-back, so the host waits for nothing. Only
/// freeing a frame waits for the queue. Every member needs the lock, unless it says otherwise.
template <backend B>
class spill_store : public spill_ledger<B> {
  using base = spill_ledger<B>;
  using base::count, base::detach, base::give, base::refuse, base::resize_order, base::search;
  using base::fixed_bytes_, base::largest_, base::order_, base::unmovable_bytes_;
  using record = spill_record<B>;

 public:
  using base::totals, base::update;
  using lock_type = std::unique_lock<std::mutex>;

  spill_store(const B& from, std::size_t budget, std::size_t pinned_limit) noexcept
      : upstream{from} {
    totals.budget = budget;
    host_use.pinned_limit = pinned_limit;
  }

  /// Enters a new buffer. It gets a frame now if no other has to leave for that.
  /// @throws out_of_memory if it could never be lent.
  void add(record& made) {
    const std::size_t bytes = made.request.bytes;
    if (bytes > totals.budget) {
      throw out_of_memory{"a buffer of " + std::to_string(bytes) +
                          " bytes does not fit in the budget of " + std::to_string(totals.budget) +
                          "; split it, or raise the budget"};
    }
    std::optional<spill_frame<B>> frame;
    try {
      if (bytes <= totals.budget - totals.held_bytes) frame = new_frame(made.request);
    } catch (const out_of_memory&) {
      if (totals.held_bytes == 0) throw;
    }
    largest_ = std::max(largest_, bytes);
    resize_order();
    count(made, true);
    if (!frame) return;
    give(made, *std::move(frame), order_.would_be_hot(made, bytes));
    update(made, [&] { made.in_frame = frame_state::current; });
  }

  /// Forgets a buffer that has been freed. It takes the lock itself.
  void remove(record& freed) noexcept {
    lock_type lock{mutex};
    order_.remove(freed);
    count(freed, false);
    const std::size_t bytes = freed.frame_bytes();
    ++frees_under_way_;
    lock.unlock();
    freed.drop_moves();
    if (freed.frame) forget_copies(freed.frame->bytes);  // They would keep it, beyond the budget.
    freed.frame.reset();
    lock.lock();
    --frees_under_way_;
    totals.held_bytes -= bytes;
    changed.notify_all();
  }

  /// Waits for another thread's call to end, or for a moment, in which a pending copy may.
  void pause(lock_type& lock) { changed.wait_for(lock, std::chrono::microseconds{100}); }

  /// Gives `wanted` a frame. False if that has to wait for a copy or a free.
  /// @throws out_of_memory if guards hold too much of the budget; the failure of a write-back.
  [[nodiscard]] bool find_frame(record& wanted) {
    const std::size_t bytes = wanted.request.bytes;
    if (bytes > totals.budget - unmovable_bytes_) refuse(bytes);
    const bool hot = order_.would_be_hot(wanted, bytes);
    if (!is_checked && (bytes > totals.budget - totals.held_bytes || upstream_is_full_)) {
      if (record* const victim = this->victim_with_frame_for(wanted, hot)) {
        give(wanted, take_frame(*victim), hot);
        return true;
      }
    }
    return with_room(bytes, [&] { give(wanted, new_frame(wanted.request), hot); });
  }

  /// Calls `allocate()` for memory that never moves, and counts it. It takes the lock itself.
  template <class Allocate>
  void add_fixed(std::size_t bytes, Allocate allocate) {
    lock_type lock{mutex};
    const auto count_it = [&] {
      allocate();
      totals.held_bytes += bytes;
      unmovable_bytes_ += bytes;
      fixed_bytes_ += bytes;
    };
    while (!with_room(bytes, count_it)) pause(lock);
    resize_order();
  }

  /// The reverse, once that memory is freed. It takes the lock itself.
  void remove_fixed(std::size_t bytes) noexcept {
    const lock_type lock{mutex};
    totals.held_bytes -= bytes;
    unmovable_bytes_ -= bytes;
    fixed_bytes_ -= bytes;
    resize_order();
  }

  /// Frees the frames of the buffers that can leave, the next to leave first, until they come to
  /// `bytes`. Returns whether there was any.
  bool free_frames(std::size_t bytes) {
    std::vector<record*> victims;
    std::size_t found = 0;
    search([&](record& each) {
      if (each.users_copies() == copies_state::over) {
        victims.push_back(&each);
        found += each.frame_bytes();
      }
      return found >= bytes;
    });
    if (victims.empty()) return false;
    write_back(victims, true);
    for (record* const each : victims) {
      spill_frame<B> left = detach(*each);
      totals.held_bytes -= left.bytes.size();
      if (is_checked) vacated_.add(std::move(left.bytes), each->last_loan);
    }
    vacated_.check();
    return true;
  }

  /// Frees the frames of all the buffers that are not held, once their copies are over. It takes
  /// the lock itself.
  void free_all_frames() {
    lock_type lock{mutex};
    while (is_waiting_for_copies()) pause(lock);
    free_frames(max_bytes);
  }

  [[nodiscard]] spill_memory& host_memory_of(record& of) {
    return of.host.memory ? *of.host.memory
                          : of.host.memory.emplace(of.request, upstream, host_use);
  }

  const B upstream;
  std::mutex mutex;
  std::condition_variable changed;  // A record's `copies` has fallen, or a frame has been freed.
  spill_memory_use host_use;
  /// `checked` is under or over the policy, so no frame passes straight to another buffer.
  bool is_checked = driver_traits<driver_of<B>>::poisons;

 private:
  /// Whether a buffer could leave but for a pending copy.
  bool is_waiting_for_copies() {
    bool found = false;
    search([&](record& each) { return found = each.users_copies() == copies_state::pending; });
    return found;
  }

  /// Whether trying again later may find more room.
  bool may_get_room() {
    bool found = frees_under_way_ != 0;
    search(
        [&](record& each) { return found = found || each.users_copies() != copies_state::failed; });
    return found;
  }

  spill_frame<B> new_frame(const allocation_request& request) {
    spill_frame<B> made{forwarding_driver<B>::buffer_for(request, upstream), request.alignment};
    totals.held_bytes += request.bytes;
    return made;
  }

  /// Frees frames until `allocate()` has room in the budget and in the upstream.
  template <class Allocate>
  bool with_room(std::size_t bytes, Allocate allocate) {
    if (bytes > totals.budget - unmovable_bytes_) refuse(bytes);
    const std::size_t room = totals.budget - totals.held_bytes;
    if (bytes > room) free_frames(bytes - room);
    if (bytes > totals.budget - totals.held_bytes) {
      if (may_get_room()) return false;
      refuse(bytes);
    }
    for (upstream_is_full_ = false;; upstream_is_full_ = true) {
      try {
        return allocate(), true;
      } catch (const out_of_memory&) {
        if (!vacated_.empty()) {
          vacated_.check(0);
          continue;
        }
        if (free_frames(bytes)) continue;
        if (!may_get_room()) throw;
        return false;
      }
    }
  }

  /// An unchanged frame is not lent, or its next fetch would follow all the kernels so far.
  spill_frame<B> take_frame(record& victim) {
    if (victim.in_frame != frame_state::current ||
        victim.host.now == host_contents::state::outdated) {
      write_back(std::array{&victim}, false);
    }
    return detach(victim);
  }

  /// Leaves the frames ready for later work on the queue, or with `wait` for anything. If it
  /// throws, they still have their contents, and no failure is left for the next try to meet.
  void write_back(std::span<record* const> victims, bool wait) try {
    for (record* const each : victims) start_write_back(*each);
    for (record* const each : victims) follow_copies_of(*each);
    if (!wait) return;
    upstream.finish();
    for (record* const each : victims) each->end_moves(true);
  } catch (...) {
    for (record* const each : victims) {
      each->drop_moves();
      if (each->in_frame == frame_state::arriving)
        update(*each, [&] { each->in_frame = frame_state::empty; });
    }
    throw;
  }

  void start_write_back(record& of) {
    if (of.host.now != host_contents::state::outdated) return;
    of.start_move(of.frame->bytes.slice(0, of.request.bytes), host_memory_of(of).bytes());
  }

  /// Puts the queue behind the frame's copies. That enqueues them, so a write-back that cannot
  /// start has failed by now, and throws while its frame still has the contents.
  void follow_copies_of(record& of) {
    const auto follow = [&] {
      lend(of.frame->bytes, read_write).give_back();
      of.end_moves();
    };
    if (of.in_frame == frame_state::current) return follow();
    // Nobody needs a fetch that is under way, so its failure is of no interest.
    update(of, [&] { of.in_frame = frame_state::empty; });
    if (!failure_of(follow)) return;
    of.drop_moves();
    follow();
  }

  vacated_frames<B> vacated_;
  std::size_t frees_under_way_ = 0;
  bool upstream_is_full_ = false;  // The last allocation had to be tried again.
};

}  // namespace seam::detail
