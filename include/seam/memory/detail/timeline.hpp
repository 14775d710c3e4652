#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include <seam/memory/driver_traits.hpp>
#include <seam/platform/trace.hpp>

namespace seam::detail {

/// Names all the work on a queue up to some point. It is *marked* once a fence is recorded behind
/// that work, and *passed* once the work is known to be over. Ticket 0 has always passed.
using ticket = std::uint64_t;

inline constexpr int polls_of_a_new_command = 256;

template <class Condition>
bool holds_within(int polls, Condition condition) {
  while (!condition()) {
    if (--polls == 0) return false;
    std::this_thread::yield();
  }
  return true;
}

/// The progress of one queue. A ticket costs no driver call: it names the *next* fence, which is
/// recorded only if somebody comes to need it.
template <driver D>
class timeline {
 public:
  using fence = typename D::fence;

  explicit timeline(D& device) noexcept : driver_{device} {}

  /// The ticket of all the work enqueued so far.
  [[nodiscard]] ticket now() const noexcept {
    return driver_traits<D>::synchronous ? 0 : issued_.load() + 1;
  }

  /// Whether the work is already known to be over.
  [[nodiscard]] bool passed(ticket work) const noexcept { return work <= passed_.load(); }

  /// The last ticket that is known to be over.
  [[nodiscard]] ticket last_passed() const noexcept { return passed_.load(); }

  /// Whether the work can be waited for without waiting for the whole queue.
  [[nodiscard]] bool marked(ticket work) const noexcept {
    return work <= marked_.load() || passed(work);
  }

  /// Records a fence behind the work, unless there is one.
  void mark(ticket work) {
    if (marked(work)) return;
    const std::lock_guard lock{mutex_};
    if (marked(work)) return;
    if (marks_.size() == max_marks) make_room();
    marks_.reserve(max_marks);
    // The count rises before the fence is recorded, so that work which another thread enqueues
    // meanwhile gets a later ticket.
    const ticket id = ++issued_;
    marks_.push_back({id, driver_.record()});
    marked_.store(id);
  }

  /// Asks the driver whether the work is over. False if no fence has been recorded behind it.
  [[nodiscard]] bool poll(ticket work) {
    if (passed(work)) return true;
    const auto found = first_mark_behind(work);
    if (!found) return passed(work);
    if (!driver_.reached(found->behind)) return false;
    pass(found->id);
    return true;
  }

  /// Marks the work and polls it. A new fence needs a moment to pass even an idle queue, so it is
  /// polled a bounded number of times: finished work should not look busy.
  [[nodiscard]] bool is_over(ticket work) {
    const int polls = marked(work) ? 1 : polls_of_a_new_command;
    mark(work);
    return holds_within(polls, [&] { return poll(work); });
  }

  void wait(ticket work) {
    if (passed(work)) return;
    if (!marked(work)) return finish();
    if (const auto found = first_mark_behind(work)) {
      const trace_range range{"wait for device"};
      driver_.wait(found->behind);
      pass(found->id);
    }
  }

  /// The fence behind marked work, or nothing if that is known to be over.
  [[nodiscard]] std::optional<fence> fence_behind(ticket work) {
    auto found = first_mark_behind(work);
    if (!found) return std::nullopt;
    return std::move(found->behind);
  }

  /// Runs a driver call that waits for the whole queue, and then marks all earlier tickets as
  /// passed.
  template <class Call>
  void drain(Call&& call) {
    const trace_range range{"wait for device"};
    const ticket id = ++issued_;
    call();
    pass(id);
  }

  void finish() {
    drain([this] { driver_traits<D>::finish(driver_); });
  }

 private:
  struct mark_entry {
    ticket id;
    fence behind;
  };

  static constexpr std::size_t max_marks = 256;

  std::optional<mark_entry> first_mark_behind(ticket work) {
    if (passed(work)) return std::nullopt;
    const std::lock_guard lock{mutex_};
    if (passed(work)) return std::nullopt;
    for (const mark_entry& entry : marks_) {
      if (entry.id >= work) return entry;
    }
    return std::nullopt;
  }

  void pass(ticket id) {
    advance_to(id);
    if constexpr (!driver_traits<D>::synchronous) {
      const std::lock_guard lock{mutex_};
      forget_passed();
    }
  }

  void advance_to(ticket id) noexcept {
    ticket known = passed_.load();
    while (known < id && !passed_.compare_exchange_weak(known, id)) {
    }
  }

  void forget_passed() {
    auto kept = marks_.begin();
    while (kept != marks_.end() && passed(kept->id)) ++kept;
    marks_.erase(marks_.begin(), kept);
  }

  // A later fence covers the work of an earlier one, so dropping a mark costs only precision.
  void make_room() {
    const auto middle = marks_.begin() + max_marks / 2;
    if (driver_.reached(middle->behind)) {
      advance_to(middle->id);
      forget_passed();
    } else {
      marks_.erase(middle);
    }
  }

  D& driver_;
  std::atomic<ticket> issued_{0};
  std::atomic<ticket> marked_{0};
  std::atomic<ticket> passed_{0};
  std::mutex mutex_;
  std::vector<mark_entry> marks_;  // Oldest first.
};

}  // namespace seam::detail
