#pragma once

#include <cstddef>
#include <utility>

#include <seam/memory/detail/capture_observer.hpp>
#include <seam/memory/detail/claim_steps.hpp>
#include <seam/memory/detail/movable.hpp>
#include <seam/memory/detail/other_data.hpp>
#include <seam/platform/trace.hpp>

// The device's hold on memory.
namespace seam::detail {

/// Ends a loan of a buffer, whose work stays on the queue. With `Eager`, the pacer may put a fence
/// behind that work at once.
template <driver D, bool Eager>
void end_buffer_loan(block<D>& target, claim_id id) {
  block_lock lock{target.mutex};
  const ticket work = target.owner.line.now();
  if (work != 0) target.owner.pacer.loan_ends(target.history, work, Eager);
  let_go(target, id, work, std::move(lock));
}

/// Notes work that is on the queue now as pending on a range of a buffer.
template <driver D>
void note_queued_work(block<D>& target, const handover& change) {
  const block_lock lock{target.mutex};
  const ticket work = target.owner.line.now();
  target.claims.end(hold(target, {change, side::device, claim_kind::host_copy}), work);
  target.owner.pacer.loan_ends(target.history, work, false);
}

/// Notes that the block was lent during a capture that the user began without `seam::capture`. seam
/// does not see that graph's launches, so from now on any work on the queue may use the block.
template <driver D>
void note_users_graph(block<D>& target) {
  keep_address(target);
  const block_lock lock{target.mutex};
  target.in_users_graph = true;
}

/// Ends a user's loan of a buffer.
template <driver D>
void end_users_loan(block<D>& target, claim_id id) {
  const bool captured = observer_of<D>::loan_ends(target, id);
  driver_traits<D>::join_side_queues(target.owner.driver);
  // No fence can be recorded during a capture.
  captured ? end_buffer_loan<D, false>(target, id) : end_buffer_loan<D, true>(target, id);
}

template <driver D>
inline constexpr const guard_ops& user_loan = ending_with<D, end_users_loan<D>>::ops;
template <driver D>
inline constexpr const guard_ops& queued_loan = ending_with<D, end_buffer_loan<D, false>>::ops;

struct buffer_loan {
  guard claim;
  ticket after = 0;  // The earlier work on the range, the last unmap included.
};

/// Gives a range of a buffer to the device. The work is on the policy's queue if `on_queue`, and
/// otherwise on an engine's.
template <driver D>
buffer_loan begin_buffer_loan(block<D>& target, const handover& change, claim_kind kind,
                              const guard_ops& ending, bool on_queue = true) {
  domain<D>& owner = target.owner;
  const bool captured = on_queue && driver_traits<D>::capturing(owner.driver);
  if (captured && kind == claim_kind::host_copy) driver_traits<D>::check_queue(owner.driver);
  // A copy is captured if either of its queues is, so `record_both` checks it once it has both.
  if (!captured && kind != claim_kind::copy) refuse_if_recorded(&target, change);
  const claim wanted{.change = change,
                     .holder = side::device,
                     .kind = kind,
                     .last_capture = observer_of<D>::last_capture()};
  block_lock lock{target.mutex};
  const ticket work = check_conflicts(
      target, wanted, lock, on_queue && !captured ? following::on_queue : following::on_host);
  if (!driver_traits<D>::synchronous && on_queue && !captured) {
    owner.pacer.loan_begins(target.history);
    if (!owner.line.passed(work)) driver_traits<D>::order(owner.driver);
  }
  buffer_loan held{{&target, hold(target, wanted), ending},
                   work > target.written_back ? work : target.written_back};
  if (!captured) return held;
  lock.unlock();
  if (!observer_of<D>::record_loan(target, change)) note_users_graph(target);
  return held;
}

/// Without `splittable`, the first loan takes the whole allocation and the last one returns it.
template <driver D>
handover whole_of(const block<D>& target, const handover& part) noexcept {
  return {.bytes = target.capacity,
          .contents = true,
          .whole = true,
          .linked = part.linked,
          .host = target.host,
          .where = part.where};
}

/// Maps the whole allocation again, as its last loan ends. New loans wait meanwhile.
template <driver D>
void take_back_whole(block<D>& target, claim_id id, ticket work, block_lock& lock) {
  handover change = whole_of(target, target.claims[id].change);
  target.claims[id].returning = true;
  lock.unlock();
  try {
    to_host_after(target, change, work);
  } catch (...) {
    lock.lock();
    target.claims[id].returning = false;
    if (target.claim_ended) target.claim_ended->notify_all();
    throw;
  }
  lock.lock();
}

template <driver D>
void end_host_loan(block<D>& target, claim_id id) {
  observer_of<D>::loan_ends(target, id);
  driver_traits<D>::join_side_queues(target.owner.driver);
  timeline<D>& line = target.owner.line;
  const ticket work = line.now();
  block_lock lock{target.mutex};
  handover change = target.claims[id].change;
  const trace_range range{"give back", change.bytes};
  if constexpr (D::splittable) {
    lock.unlock();
    change.contents = change.mode != access_mode::read_only;
    to_host_after(target, change, work);
    lock.lock();
  } else {
    if (target.claims.held() > 1 || !change.whole) {
      // Other threads may lend the other parts while this one waits.
      lock.unlock();
      line.wait(work);
      lock.lock();
    }
    if (target.claims.held() == 1) take_back_whole(target, id, work, lock);
  }
  let_go(target, id, 0, std::move(lock));
}

/// Gives a range of memory whose home is the host to the device.
template <driver D>
guard begin_host_loan(block<D>& target, handover change) {
  const trace_range range{"lend", change.bytes};
  just_allocated.by = nullptr;
  domain<D>& owner = target.owner;
  change.contents = change.mode != access_mode::overwrite;
  change.host = target.host + change.offset;
  driver_traits<D>::check_queue(owner.driver);
  const claim wanted{.change = change,
                     .holder = side::device,
                     .kind = claim_kind::loan,
                     .last_capture = observer_of<D>::last_capture()};
  block_lock lock{target.mutex};
  check_conflicts(target, wanted, lock);  // Ending such a loan waits, so no work is left.
  if constexpr (!driver_traits<D>::synchronous) owner.pacer.loan_begins(target.history);
  const claim_id id = hold(target, wanted);
  try {
    if constexpr (D::splittable) {
      lock.unlock();
      if (!change.contents) hide_other_data_on_device(target, change);
      owner.driver.to_device(target.memory, change);
    } else if (target.claims.held() == 1) {
      owner.driver.to_device(target.memory, whole_of(target, change));
    }
  } catch (...) {
    if (!lock) lock.lock();
    let_go(target, id, 0, std::move(lock));
    throw;
  }
  return {&target, id, ending_with<D, end_host_loan<D>>::ops};
}

/// A user's loan, of memory of either home.
template <driver D>
guard begin_loan(block<D>& target, const handover& change) {
  driver_traits<D>::admit(target.owner.driver, target.memory, side::device, change.mode);
  if constexpr (driver_traits<D>::moves_memory) {
    // This refuses a buffer that is not on the device, before the graph has noted it.
    if (driver_traits<D>::capturing(target.owner.driver)) keep_address(target);
  }
  guard held = target.home == side::host
                   ? begin_host_loan(target, change)
                   : begin_buffer_loan(target, change, claim_kind::loan, user_loan<D>).claim;
  device_residence::begin(target, change, held);
  for_each_run(change, [&](const handover& run) {
    driver_traits<D>::lent(target.owner.driver, target.memory, run);
  });
  driver_traits<D>::fork_side_queues(target.owner.driver);
  return held;
}

/// Notes that work which is on the queue now may be using a buffer, although no loan covered it.
template <driver D>
void assume_in_use(block<D>& target, source_site where) {
  begin_buffer_loan(target, {.bytes = target.bytes, .where = where}, claim_kind::loan,
                    queued_loan<D>)
      .claim.end();
}

/// Gives a buffer one place on the device for good, for whatever reaches its memory without a loan.
/// @throws coherence_error if it may move, and a guard holds it; out_of_memory, error
template <driver D>
void fix_place(block<D>& target, source_site where = {}) {
  if_movable(target, [&](auto& moving) {
    // The end of this claim notes the work that brings it in, which later guards then follow.
    guard all = begin_buffer_loan(target, {.bytes = target.bytes, .where = where}, claim_kind::loan,
                                  queued_loan<D>)
                    .claim;
    moving.stay_put();
    all.end();
  });
}

}  // namespace seam::detail
