#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

#include <seam/memory/detail/capture_observer.hpp>
#include <seam/memory/detail/claim_steps.hpp>
#include <seam/platform/trace.hpp>

// The host's hold on memory whose home is the device.
namespace seam::detail {

struct mapping {
  guard claim;
  std::byte* address = nullptr;
};

template <driver D>
void end_map(block<D>& target, claim_id id) {
  handover change = held_change(target, id);
  const trace_range range{"unmap", change.bytes};
  // The mapped memory may be an end of a pending copy.
  follow_copies(host_bytes({change.host, change.bytes}), access_mode::read_write);
  change.contents = change.mode != access_mode::read_only;
  target.owner.driver.to_device(target.memory, change);
  block_lock lock{target.mutex};
  target.written_back = target.owner.line.now();
  let_go(target, id, 0, std::move(lock));
}

/// Whether a map that comes after `work` would not wait.
template <driver D>
bool is_ready(block<D>& target, ticket work) {
  domain<D>& owner = target.owner;
  return owner.line.is_over(work) && holds_within(polls_of_a_new_command, [&] {
           return driver_traits<D>::settled(owner.driver, target.memory);
         });
}

/// A map whose claim is held, and whose range the host does not have yet.
struct claimed_map {
  handover change;
  guard claim;
  claim_id id = 0;
  ticket work = 0;
};

inline claim map_claim_for(handover change, claim_kind kind) noexcept {
  change.contents = change.mode != access_mode::overwrite;
  return {change, side::host, kind};
}

/// With the lock held, after the check for conflicts has given `work`.
template <driver D>
claimed_map hold_map(block<D>& target, const claim& wanted, ticket work, bool blocking) {
  handover change = wanted.change;
  if constexpr (!driver_traits<D>::synchronous) {
    fence_pacer<D>& pacer = target.owner.pacer;
    pacer.map_begins(target.history, work, blocking);
    const bool alone = D::splittable || change.bytes >= target.bytes;
    if (alone && pacer.takes_turns(target.history)) change.wait = queue_wait::allowed;
  }
  const claim_id id = hold(target, wanted);
  return {change, {&target, id, finished_claim<D>}, id, work};
}

/// Waits for the map's work, and gives its range to the host.
template <driver D>
mapping complete_map(block<D>& target, claimed_map& map) {
  const trace_range range{"map", map.change.bytes};
  map.change.host = to_host_after(target, map.change, map.work);
  const block_lock lock{target.mutex};
  target.claims[map.id].change = map.change;
  map.claim.end_with(ending_with<D, end_map<D>>::ops);
  return {std::move(map.claim), map.change.host};
}

/// A direct map flushes and invalidates whole granules, so it must hold the rest of its last one.
template <driver D>
void widen_to_granule([[maybe_unused]] block<D>& target, [[maybe_unused]] handover& change) {
  auto& root = driver_traits<D>::root(target.owner.driver);
  if constexpr (requires { root.granule(); }) {
    const std::size_t end = round_up(change.offset + change.bytes, root.granule());
    change.bytes = std::min(end, target.bytes.load()) - change.offset;
  }
}

/// Gives a range to the host. Without `blocking`, gives nothing rather than wait for the device.
template <driver D>
std::optional<mapping> begin_map(block<D>& target, const handover& change, bool blocking,
                                 claim_kind kind = claim_kind::map) {
  driver_traits<D>::admit(target.owner.driver, target.memory, side::host, change.mode);
  observer_of<D>::map_begins(target);
  refuse_if_recorded(&target, change);
  const claim wanted = map_claim_for(change, kind);
  if (!blocking && !pads_are_clear(bytes_in(target, change), change.mode)) return std::nullopt;
  block_lock lock{target.mutex};
  if (!blocking && work_before(target, wanted) && !copies().are_done(use_of(target, wanted))) {
    return std::nullopt;
  }
  claimed_map map = hold_map(target, wanted, check_conflicts(target, wanted, lock), blocking);
  lock.unlock();
  if (!blocking && !is_ready(target, map.work)) return std::nullopt;
  return complete_map(target, map);
}

}  // namespace seam::detail
