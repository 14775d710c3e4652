#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include <seam/memory/detail/claim_notices.hpp>
#include <seam/memory/detail/copy_in_flight.hpp>
#include <seam/memory/detail/domain.hpp>
#include <seam/memory/detail/guard.hpp>
#include <seam/memory/error_handler.hpp>

// The steps that maps and loans have in common. A block's lock is not held while waiting for the
// device, so that one thread's wait does not stall another's guard.
namespace seam::detail {

using block_lock = std::unique_lock<std::mutex>;

/// How a new claim follows the asynchronous copies that conflict with it.
struct copy_order {
  bool on_queue = false;               // Its work goes on the queue, which may wait in its place.
  earlier_copies* deferred = nullptr;  // If not null, it only collects them here.
};

/// With the lock held.
template <driver D>
void collect_copies(block<D>& target, const claim& wanted, earlier_copies& into) {
  target.claims.for_each_conflict(wanted, D::splittable, [&](const claim& each) {
    if (each.copy != nullptr) into.add(*each.copy, each.writes() && each.races_with(wanted));
  });
}

/// Follows the asynchronous copies that conflict with `wanted`; false if there are none.
template <driver D>
[[gnu::noinline]] bool follow_copies(block<D>& target, const claim& wanted, bool on_queue,
                                     block_lock& lock) {
  earlier_copies earlier;
  collect_copies(target, wanted, earlier);
  if (earlier.empty()) return false;
  lock.unlock();  // The list may be a copy's last owner, and the end of a copy takes locks.
  earlier.follow_or_wait(on_queue ? &target : nullptr);
  lock.lock();
  return true;
}

/// Throws what an earlier destructor or copy could not, or a conflict. Returns the work that
/// `wanted` must come after.
template <driver D>
ticket check_conflicts(block<D>& target, const claim& wanted, block_lock& lock,
                       copy_order order = {}) {
  target.owner.check_process();
  if (array_watch::any()) announce_claim(target, wanted, lock);
  if (target.lost_write) std::rethrow_exception(std::exchange(target.lost_write, nullptr));
  const bool defers = order.deferred != nullptr;
  for (;;) {
    if (const auto work = target.claims.work_before(wanted, D::splittable, defers)) {
      if (defers) collect_copies(target, wanted, *order.deferred);
      return target.in_users_graph ? target.owner.line.now() : *work;
    }
    if (!defers && follow_copies(target, wanted, order.on_queue, lock)) continue;
    if (!target.claim_ended) target.claim_ended = std::make_unique<std::condition_variable>();
    target.claim_ended->wait(lock);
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
      if constexpr (requires { target.owner.driver.written_off(target.memory); }) {
        if (target.claims.held() == 1) target.owner.driver.written_off(target.memory);
      }
      let_go(target, id, target.owner.line.now(), std::move(lock));
    }
  }

  static constexpr guard_ops ops{end, abandon};
};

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
