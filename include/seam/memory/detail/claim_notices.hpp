#pragma once

#include <mutex>
#include <optional>

#include <seam/memory/detail/array_watch.hpp>
#include <seam/memory/detail/block.hpp>
#include <seam/memory/driver_traits.hpp>

// Announces the claims on a block to the scratchpads whose source it is.
namespace seam::detail {

/// Memory is known by its addresses where it has any, because a span, a wrapping buffer or a
/// `shared_array` may name the same bytes. A buffer that may move is known by its block.
template <driver D>
array_bytes bytes_in(block<D>& target, const handover& range) noexcept {
  array_bytes bytes = object_bytes(&target, range.offset, range.bytes);
  if (target.home == side::host) {
    bytes = host_bytes({target.host + range.offset, range.bytes});
  } else if constexpr (driver_traits<D>::pointers) {
    if (!driver_traits<D>::moves_memory || target.adopted) {
      bytes = host_bytes({target.owner.driver.device(target.memory) + range.offset, range.bytes});
    }
  }
  bytes.blocks = range.blocks;
  return bytes;
}

/// A pad announces its own copies, with the gaps between their rows left out.
inline bool is_announced(const claim& entry) noexcept {
  return entry.kind != claim_kind::source && entry.kind != claim_kind::pull &&
         entry.kind != claim_kind::push;
}

/// For a claim that is about to be taken. It releases the block's lock for a while.
template <driver D>
[[gnu::noinline]] void announce_claim(block<D>& target, const claim& wanted,
                                      std::unique_lock<std::mutex>& lock) {
  const array_bytes bytes = bytes_in(target, wanted.change);
  if (!is_announced(wanted) || !array_watch::may_exist_on(bytes.id)) return;
  lock.unlock();
  wait_for_pads(bytes, wanted.change.mode);
  lock.lock();
}

/// What to give `after_write` once a claim that is still held has ended, if anything.
template <driver D>
std::optional<array_bytes> written_under(block<D>& target, claim_id id) noexcept {
  const claim& held = target.claims[id];
  if (!held.writes() || !is_announced(held)) return std::nullopt;
  // Its list of blocks ends with it, so the gaps count as written too.
  return bytes_in(target, {.offset = held.change.offset, .bytes = held.change.bytes});
}

}  // namespace seam::detail
