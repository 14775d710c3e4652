#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>

#include <seam/memory/detail/domain.hpp>
#include <seam/memory/driver_traits.hpp>
#include <seam/platform/process_wide.hpp>

// An `overwrite` guard fetches nothing, and writes all of its range back however it ends. If it
// hands out memory that has served another allocation, the bytes that the user leaves unwritten
// would carry that allocation's data into this one. So such memory is cleared first.
namespace seam::detail {

struct block_identities {
  static constexpr const char* name = "block identities";
  std::atomic<std::uint64_t> last{0};
};

template <driver D>
bool needs_clearing(block<D>& target, const handover& change) {
  using traits = driver_traits<D>;
  if (traits::transparent || change.mode != access_mode::overwrite) return false;
  std::unique_lock lock{target.mutex};
  if (target.identity == 0) target.identity = ++process_wide<block_identities>().last;
  const std::uint64_t identity = target.identity;
  lock.unlock();
  return !traits::shows_own_bytes(target.owner.driver, target.memory, change, identity);
}

/// Clears a user's `overwrite` map, which lies at `address`, if it could show another allocation's
/// data.
template <driver D>
void hide_other_data(block<D>& target, handover change, std::byte* address) {
  change.host = address;
  if (driver_traits<D>::poisons || !needs_clearing(target, change)) return;
  std::memset(address, 0, change.bytes);
}

/// Clears the device's side of a container that is lent to be overwritten. If the driver has no
/// `fill`, the container's own elements are uploaded instead.
template <driver D>
void hide_other_data_on_device(block<D>& target, handover& change) {
  // The device's side is poisoned only where it can be filled.
  constexpr bool poisoned = driver_traits<D>::poisons && driver_traits<D>::fills;
  if (poisoned || !needs_clearing(target, change)) return;
  if constexpr (driver_traits<D>::fills) {
    constexpr std::byte zero{};
    target.owner.driver.fill(target.memory, change.offset, change.bytes, {&zero, 1});
  } else {
    change.contents = true;
  }
}

}  // namespace seam::detail
