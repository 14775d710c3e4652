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

#include <seam/adaptor/detail/spill_record.hpp>
#include <seam/adaptor/detail/vacated_frames.hpp>
#include <seam/adaptor/forwarding_driver.hpp>
#include <seam/adaptor/spilling_options.hpp>
#include <seam/memory/lend.hpp>

namespace seam::detail {

/// The budget of a `spilling` policy: it gives frames to buffers, and takes them from others.
///
/// A frame that fits passes straight to its next buffer. The rule of order then puts the new
/// contents behind the old ones' kernels and write-back, so the host waits for nothing. Only
/// freeing a frame waits for the queue. Every member needs the lock, unless it says otherwise.
template <backend B>
class spill_store {
 public:
  using record = spill_record<B>;
  using lock_type = std::unique_lock<std::mutex>;

  spill_store(const B& from, std::size_t budget, std::size_t pinned_limit) noexcept
      : upstream{from} {
    totals.budget = budget;
    host_use.pinned_limit = pinned_limit;
  }

  /// Runs `change()`, which alters a record, and keeps the totals right.
  template <class Change>
  void update(record& of, Change change) noexcept {
    count(of, false);
    change();
    count(of, true);
    if (!of.is_held()) order_.release(of);
  }

  /// Enters a new buffer. It gets a frame now if no other has to leave for that.
  /// @throws out_of_memory if it could never be lent.
  void add(record& made) {
    const std::size_t bytes = made.request.bytes;
    if (bytes > totals.budget) refuse(bytes);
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

  void touch(record& used) noexcept { order_.touch(used); }

  /// Gives `wanted` a frame. False if that has to wait for a copy or a free.
  /// @throws out_of_memory if guards hold too much of the budget; the failure of a write-back.
  [[nodiscard]] bool find_frame(record& wanted) {
    const std::size_t bytes = wanted.request.bytes;
    if (bytes > totals.budget - unmovable_bytes_) refuse(bytes);
    const bool hot = order_.would_be_hot(wanted, bytes);
    if (!is_checked && (bytes > totals.budget - totals.held_bytes || upstream_is_full_)) {
      if (record* const victim = victim_with_frame_for(wanted, hot)) {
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
  spilling_stats totals;
  spill_memory_use host_use;
  /// `checked` is under or over the policy, so no frame passes straight to another buffer.
  bool is_checked = driver_traits<driver_of<B>>::poisons;

 private:
  void count(const record& of, bool add) noexcept {
    const auto change = [add](std::size_t& total, std::size_t by) {
      add ? total += by : total -= by;
    };
    const bool resident = of.in_frame != frame_state::empty;
    change(resident ? totals.resident_bytes : totals.spilled_bytes, of.request.bytes);
    if (of.is_held()) change(unmovable_bytes_, of.frame_bytes());
    if (of.frame) change(unused_bytes_, of.frame_bytes() - of.request.bytes);
  }

  /// Calls `accept(record)` for those that are not held, the next to leave first, until it is true.
  template <class Accept>
  void search(Accept accept) {
    order_.search([](eviction_entry& each) { return static_cast<record&>(each).is_held(); },
                  [&](eviction_entry& each) { return accept(static_cast<record&>(each)); });
  }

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

  /// Two frames for passing buffers let one be filled while a kernel uses the other.
  void resize_order() noexcept {
    const std::size_t room = totals.budget - fixed_bytes_;
    order_.set_room(room, 2 * std::min(largest_, room / 4));
  }

  spill_frame<B> new_frame(const allocation_request& request) {
    spill_frame<B> made{forwarding_driver<B>::buffer_for(request, upstream), request.alignment};
    totals.held_bytes += request.bytes;
    return made;
  }

  void give(record& to, spill_frame<B>&& frame, bool hot) noexcept {
    update(to, [&] { to.frame = std::move(frame); });
    order_.add(to, to.frame_bytes(), hot);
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

  /// One of the next few to leave, whose frame `wanted` can take over.
  record* victim_with_frame_for(const record& wanted, bool hot) {
    // A frame that is larger than its buffer takes room from other loans. So that is only for
    // passing buffers, whose sizes vary from one to the next, and only in a roomy budget.
    const std::size_t slack = !hot && largest_ <= totals.budget / 8 ? totals.budget / 8 : 0;
    const std::size_t bytes = wanted.request.bytes;
    constexpr std::size_t most_candidates = 16;
    std::size_t candidates = 0;
    record* found = nullptr;
    search([&](record& each) {
      if (candidates != 0 && each.is_hot) return true;
      if (each.users_copies() != copies_state::over) return false;
      // The last kernel may be using this one, so a fetch into it would not run beside that.
      const bool is_busy = candidates != 0 && order_.is_latest(each);
      const bool fits =
          each.frame_bytes() == bytes ||
          (each.frame_bytes() > bytes && unused_bytes_ + each.request.bytes <= slack + bytes);
      if (fits && !is_busy && each.frame->alignment >= wanted.request.alignment) found = &each;
      return found != nullptr || ++candidates == most_candidates;
    });
    return found;
  }

  spill_frame<B> take_frame(record& victim) {
    write_back(std::array{&victim}, false);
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

  /// Its write-back, if it needs one, is under way.
  spill_frame<B> detach(record& of) noexcept {
    if (of.host.now == host_contents::state::outdated) {
      of.host.now = host_contents::state::own;
      totals.bytes_out += of.request.bytes;
    }
    order_.remove(of);
    count(of, false);
    spill_frame<B> frame = *std::exchange(of.frame, std::nullopt);
    of.in_frame = frame_state::empty;
    count(of, true);
    return frame;
  }

  [[noreturn]] void refuse(std::size_t bytes) {
    bool has_failed_copy = false;
    search([&](record& each) {
      has_failed_copy = has_failed_copy || each.users_copies() == copies_state::failed;
      return false;
    });
    constexpr std::size_t most_named = 8;
    std::string held;
    std::size_t named = 0;
    for (const auto* each = order_.first_held(); each != nullptr && named <= most_named;
         each = each->links.next) {
      held +=
          (named != 0 ? ", " : "") + (named != most_named ? std::to_string(each->weight) : "...");
      ++named;
    }
    std::string text = std::to_string(bytes) + " bytes do not fit in the budget of " +
                       std::to_string(totals.budget);
    if (named != 0)
      text += " beside buffers of " + held + " bytes that guards, graphs or pads hold";
    if (fixed_bytes_ != 0) text += ", and " + std::to_string(fixed_bytes_) + " bytes of containers";
    if (has_failed_copy) text += ". A buffer whose copy has failed stays too, until that is thrown";
    throw out_of_memory{text + "; lend fewer or smaller buffers at once, or raise the budget"};
  }

  vacated_frames<B> vacated_;
  eviction_order order_;             // The records that have frames.
  std::size_t largest_ = 0;          // Of all the buffers so far.
  std::size_t unmovable_bytes_ = 0;  // Fixed memory, and the frames that are held.
  std::size_t fixed_bytes_ = 0;
  std::size_t unused_bytes_ = 0;  // What frames have beyond their buffers' sizes.
  std::size_t frees_under_way_ = 0;
  bool upstream_is_full_ = false;  // The last allocation had to be tried again.
};

}  // namespace seam::detail
