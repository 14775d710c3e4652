#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include <seam/adaptor/detail/eviction_order.hpp>
#include <seam/adaptor/detail/spill_record.hpp>
#include <seam/adaptor/spilling_options.hpp>

namespace seam::detail {

/// Which buffers of a `spilling` policy have frames, what those come to, and which should leave
/// next. It moves no bytes and has no lock: `spill_store` adds both.
template <backend B>
class spill_ledger {
  using record = spill_record<B>;

 public:
  /// Runs `change()`, which alters a record, and keeps the totals right.
  template <class Change>
  void update(record& of, Change change) noexcept {
    count(of, false);
    change();
    count(of, true);
    if (!of.is_held()) order_.release(of);
  }

  void touch(record& used) noexcept { order_.touch(used); }

  spilling_stats totals;

 protected:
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

  /// Three frames for passing buffers: one is filled, a kernel uses one, and one is written back.
  void resize_order() noexcept {
    const std::size_t room = totals.budget - fixed_bytes_;
    order_.set_room(room, 3 * std::min(largest_, room / 6));
  }

  void give(record& to, spill_frame<B>&& frame, bool hot) noexcept {
    update(to, [&] { to.frame = std::move(frame); });
    order_.add(to, to.frame_bytes(), hot);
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

  eviction_order order_;             // The records that have frames.
  std::size_t largest_ = 0;          // Of all the buffers so far.
  std::size_t unmovable_bytes_ = 0;  // Fixed memory, and the frames that are held.
  std::size_t fixed_bytes_ = 0;
  std::size_t unused_bytes_ = 0;  // What frames have beyond their buffers' sizes.
};

}  // namespace seam::detail
