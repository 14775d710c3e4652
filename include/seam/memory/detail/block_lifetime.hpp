#pragma once

#include <cstddef>
#include <utility>

#include <seam/memory/detail/address_index.hpp>
#include <seam/memory/detail/block.hpp>
#include <seam/memory/detail/internals.hpp>
#include <seam/memory/driver_traits.hpp>
#include <seam/memory/error_handler.hpp>

// Makes a block of a driver's allocation, and unmakes it.
namespace seam::detail {

/// The device's address of a block, if it has one that is not the host's too.
template <driver D>
const std::byte* second_address(block<D>& of) noexcept {
  if constexpr (driver_traits<D>::pointers) {
    const std::byte* const address = of.owner.driver.device(of.memory);
    if (address != of.host) return address;
  }
  return nullptr;
}

/// The work that must be over before a block that no guard holds is released.
template <driver D>
ticket pending_work(const block<D>& freed) noexcept {
  const ticket work = freed.claims.last_work();
  // A driver that does not defer waits for the last unmap in its own `deallocate`.
  const bool defers = driver_traits<D>::release == release_rule::defer;
  return defers && freed.written_back > work ? freed.written_back : work;
}

/// Enters work that is on the queue now as pending on all of a block.
template <driver D>
void note_busy(block<D>& target) noexcept {
  target.claims.reset_pending(target.owner.line.now());
}

/// Whether the driver takes the block back while work on it is pending.
template <driver D>
bool taken_while_busy(const block<D>& freed) noexcept {
  using traits = driver_traits<D>;
  if (freed.adopted) return false;  // The user may free that memory next.
  return traits::orders_memory ? freed.home == side::device
                               : traits::release == release_rule::immediate;
}

/// Takes a block out of its owner's index, if it is there.
template <driver D>
void forget_addresses(block<D>& freed) noexcept {
  if (const std::byte* const other = second_address(freed)) freed.owner.index.erase(other, &freed);
  if (freed.host != nullptr) freed.owner.index.erase(freed.host, &freed);
}

/// Takes a block out of its owner's index, and gives its memory back to the driver. If work on it
/// is pending, that waits unless the driver can take the memory as it is.
template <driver D>
[[gnu::noinline]] void destroy_block(block<D>& freed) noexcept {
  using traits = driver_traits<D>;
  domain<D>& owner = freed.owner;
  const ticket work = pending_work(freed);
  const bool busy = !owner.line.passed(work) && taken_while_busy(freed);
  if (!busy && !owner.line.passed(work)) insist_on([&] { owner.line.wait(work); });
  forget_addresses(freed);
  if (freed.host != nullptr) {
    insist_on([&] {
      owner.driver.to_device(freed.memory, lifetime_handover(freed.capacity, freed.host));
    });
  }
  if constexpr (traits::orders_memory) {
    busy ? owner.driver.deallocate_in_order(freed.memory) : owner.driver.deallocate(freed.memory);
  } else {
    owner.driver.deallocate(freed.memory);
  }
  delete &freed;
}

/// Destroys a block, unless that would wait during a capture: then its owner does so later.
template <driver D>
[[gnu::noinline]] void destroy_or_retire(block<D>& freed) noexcept {
  const ticket work = pending_work(freed);
  if (taken_while_busy(freed) || freed.owner.can_wait(work)) return destroy_block(freed);
  freed.owner.retire(freed, work);
}

/// Calls `destroy_or_retire` for each block of a list that is linked through `next`.
template <driver D>
void destroy_blocks(block<D>* list) noexcept {
  while (list != nullptr) destroy_or_retire(*std::exchange(list, list->next));
}

/// Frees the scratchpad slots that a policy under an adaptor has cached; false if there were none.
template <driver D>
bool free_upstream_slots([[maybe_unused]] D& adaptor) noexcept {
  if constexpr (!requires { adaptor.upstream().driver(); }) {
    return false;
  } else if constexpr (requires { adaptor.upstream().driver().caches_slots(); }) {
    auto& upstream = internals::of(adaptor.upstream());
    return upstream.has_freed_blocks() && !failure_of([&] { upstream.relieve(true); });
  } else {
    return free_upstream_slots(adaptor.upstream().driver());
  }
}

/// Makes the record of a new allocation, and enters it in the index. A failure frees `memory`.
/// A buffer that `may_overlap` other blocks stays out of the index.
template <driver D>
block<D>& make_block(domain<D>& owner, const allocation_request& request, typename D::memory memory,
                     bool busy = false, bool may_overlap = false) {
  block<D>* made = nullptr;
  try {
    made = new block<D>{owner, request, std::move(memory)};
    if (request.home == side::host) {
      made->host = owner.driver.to_host(made->memory,
                                        lifetime_handover(made->capacity, nullptr, request.where));
      owner.index.insert(made->host, made->capacity, made);
    }
    if (const std::byte* const other = second_address(*made); other != nullptr && !may_overlap) {
      owner.index.insert(other, made->capacity, made, found_by_start::seldom);
    }
  } catch (...) {
    if (busy) insist_on([&] { owner.line.finish(); });
    made == nullptr ? owner.driver.deallocate(memory) : destroy_block(*made);
    throw;
  }
  if (busy) note_busy(*made);
  return *made;
}

}  // namespace seam::detail
