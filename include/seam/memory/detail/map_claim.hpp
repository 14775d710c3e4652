#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

#include <seam/memory/detail/claim_steps.hpp>
#include <seam/memory/detail/recording_list.hpp>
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
  claim_id id = 0;
  ticket work = 0;
};

template <driver D>
claimed_map claim_map(block<D>& target, const handover& change, bool blocking, claim_kind kind,
                      earlier_copies* deferred = nullptr) {
  domain<D>& owner = target.owner;
  refuse_if_recorded(&target, change);
  claim wanted{change, side::host, kind};
  wanted.change.contents = change.mode != access_mode::overwrite;
  claimed_map map{wanted.change};
  block_lock lock{target.mutex};
  map.work = check_conflicts(target, wanted, lock, {.deferred = deferred});
  map.id = hold(target, wanted);
  if constexpr (!driver_traits<D>::synchronous) {
    owner.pacer.map_begins(target.history, map.work, blocking);
    const bool alone = D::splittable || change.bytes >= target.bytes;
    if (alone && owner.pacer.takes_turns(target.history)) map.change.wait = queue_wait::allowed;
  }
  return map;
}

/// Waits for the map's work, and gives its range to the host, if `prepare()` returns true. If it
/// does not, or anything throws, the claim is ended.
template <driver D, class Prepare>
std::optional<mapping> complete_map(block<D>& target, claimed_map& map, Prepare prepare) {
  const trace_range range{"map", map.change.bytes};
  try {
    if (prepare()) {
      map.change.host = to_host_after(target, map.change, map.work);
      const block_lock lock{target.mutex};
      target.claims[map.id].change = map.change;
      return mapping{{&target, map.id, ending_with<D, end_map<D>>::ops}, map.change.host};
    }
  } catch (...) {
    let_go(target, map.id, 0, block_lock{target.mutex});
    throw;
  }
  let_go(target, map.id, 0, block_lock{target.mutex});
  return std::nullopt;
}

template <driver D>
std::optional<mapping> try_to_map(block<D>& target, const handover& change, claim_kind kind) {
  if (!try_before_access(bytes_in(target, change), change.mode)) return std::nullopt;
  earlier_copies earlier;
  claimed_map map = claim_map(target, change, false, kind, &earlier);
  return complete_map(target, map, [&] {
    if (!earlier.done()) return false;
    earlier.wait_and_report();
    return is_ready(target, map.work);
  });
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
  // It would happen now, and not in the graph's launches.
  if constexpr (capturable<D>) {
    if (recordings().of_this_thread()) driver_traits<D>::check_queue(target.owner.driver);
  }
  if (blocking) {
    claimed_map map = claim_map(target, change, true, kind);
    return complete_map(target, map, [] { return true; });
  }
  return try_to_map(target, change, kind);
}

}  // namespace seam::detail
