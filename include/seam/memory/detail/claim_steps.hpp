#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include <seam/memory/detail/claim_notices.hpp>
#include <seam/memory/detail/copy_order.hpp>
#include <seam/memory/detail/domain.hpp>
#include <seam/memory/detail/guard.hpp>
#include <seam/memory/error_handler.hpp>

// The steps that maps and loans have in common. A block's lock is not held while waiting for the
// device, so that one thread's wait does not stall another's guard.
namespace seam::detail {

using block_lock = std::unique_lock<std::mutex>;

/// The bytes whose pending copies come before `wanted`.
template <driver D>
byte_use use_of(block<D>& target, const claim& wanted) noexcept {
  // These take all of the allocation away from its home, where any copy may be using it.
  const bool moves_all =
      wanted.holder != target.home &&
      (!D::splittable || (target.home == side::host && driver_traits<D>::poisons));
  if (moves_all) return {bytes_in(target, {.bytes = target.capacity}), true, &target};
  return {bytes_in(target, wanted.change), wanted.writes(), &target};
}

/// Follows the pending copies that conflict with `wanted`; false if there are none.
template <driver D>
[[gnu::noinline]] bool follow_copies(block<D>& target, const claim& wanted, following how,
                                     block_lock& lock) {
  const auto earlier = copies().before(use_of(target, wanted));
  if (earlier.empty()) return false;
  lock.unlock();
  copies().follow(earlier, how);
  lock.lock();
  return true;
}

/// With the lock held: the work that `wanted` must come after, or nothing if it has to wait for
/// another claim to end. It throws a conflict, or what an earlier destructor could not.
template <driver D>
std::optional<ticket> work_before(block<D>& target, const claim& wanted) {
  target.owner.check_process();
  if (target.lost_write) std::rethrow_exception(std::exchange(target.lost_write, nullptr));
  const std::optional<ticket> work = target.claims.work_before(wanted, D::splittable);
  return work && target.in_users_graph ? target.owner.line.now() : work;
}

/// The same after following the pads' and the user's pending copies, and waiting where need be.
template <driver D>
ticket check_conflicts(block<D>& target, const claim& wanted, block_lock& lock,
                       following how = following::on_host) {
  if (array_watch::any()) announce_claim(target, wanted, lock);
  for (;;) {
    if (const std::optional<ticket> work = work_before(target, wanted)) {
      if (!copies().any() || !follow_copies(target, wanted, how, lock)) return *work;
    } else {
      if (!target.claim_ended) target.claim_ended = std::make_unique<std::condition_variable>();
      target.claim_ended->wait(lock);
    }
  }
}

/// With the lock held.
template <driver D>
claim_id hold(block<D>& target, const claim& wanted) {
  target.claimed.store(true, std::memory_order_relaxed);
  return target.claims.hold(wanted, target.owner.line.last_passed());
}

/// Whether the block is a forked child's copy of memory on a device, which the child cannot reach.
template <driver D>
bool out_of_reach(const block<D>& target) noexcept {
  return !driver_traits<D>::synchronous && target.made_in.inherited();
}

/// Ends a claim without telling any pad. The block may be gone afterwards.
template <driver D>
[[gnu::always_inline]] inline void end_claim(block<D>& target, claim_id id, ticket work,
                                             block_lock& lock) noexcept {
  target.claims.end(id, work);
  if (target.claim_ended) target.claim_ended->notify_all();
  if (target.orphaned && target.claims.held() == 0) {
    target.owner.release_claimed(target, std::move(lock));
  }
}

template <driver D>
[[gnu::noinline]] void end_claim_and_announce(block<D>& target, claim_id id, ticket work,
                                              block_lock& lock) noexcept {
  const std::optional<array_bytes> written = written_under(target, id);
  end_claim(target, id, work, lock);
  if (lock) lock.unlock();
  if (written) after_write(*written);
}

/// Ends a claim. The block may be gone afterwards.
template <driver D>
void let_go(block<D>& target, claim_id id, ticket work, block_lock lock) noexcept {
  array_watch::any() ? end_claim_and_announce(target, id, work, lock)
                     : end_claim(target, id, work, lock);
}

template <driver D>
handover held_change(block<D>& target, claim_id id) {
  const block_lock lock{target.mutex};
  return target.claims[id].change;
}

template <driver D, void (*End)(block<D>&, claim_id)>
struct ending_with {
  static void end(void* erased, claim_id id) {
    auto& target = *static_cast<block<D>*>(erased);
    if (!out_of_reach(target)) End(target, id);
  }

  // A buffer's next use throws the failure. A vector's next use does not pass through the library,
  // so its failure is reported now. `End` is tried again, in case the fault was transient.
  static void abandon(void* erased, claim_id id, const std::exception_ptr& failure) noexcept {
    auto& target = *static_cast<block<D>*>(erased);
    if (target.home == side::host) {
      report(failure);
    } else {
      const block_lock lock{target.mutex};
      if (!target.lost_write) target.lost_write = failure;
    }
    try {
      End(target, id);
    } catch (...) {
      block_lock lock{target.mutex};
      if (target.claims.held() == 1) {
        driver_traits<D>::notify(target.owner.driver, target.memory, block_event::written_off);
      }
      let_go(target, id, target.owner.line.now(), std::move(lock));
    }
  }

  static constexpr guard_ops ops{end, abandon};
};

/// Ends a claim that leaves no work behind.
template <driver D>
void end_finished_claim(block<D>& target, claim_id id) {
  let_go(target, id, 0, block_lock{target.mutex});
}

template <driver D>
inline constexpr const guard_ops& finished_claim = ending_with<D, end_finished_claim<D>>::ops;

/// A claim of no bytes. It keeps the block alive, and conflicts with nothing.
template <driver D>
guard pin_block(block<D>& target) {
  const block_lock lock{target.mutex};
  return {&target, hold(target, {.change = {}, .holder = side::device}), finished_claim<D>};
}

/// Calls the driver's `to_host` once `work` is over. With no fence behind `work`, that means
/// waiting for the whole queue. A driver with `drains` then does the wait inside `to_host`, unless
/// that would hold up guards on other ranges of the allocation.
template <driver D>
std::byte* to_host_after(block<D>& target, handover& change, ticket work) {
  domain<D>& owner = target.owner;
  const bool alone = D::splittable || change.bytes >= target.bytes;
  if (driver_traits<D>::drains && alone && !owner.line.marked(work)) {
    std::byte* address = nullptr;
    change.wait = queue_wait::required;
    owner.line.drain([&] { address = owner.driver.to_host(target.memory, change); });
    return address;
  }
  owner.line.wait(work);
  return owner.driver.to_host(target.memory, change);
}

}  // namespace seam::detail
