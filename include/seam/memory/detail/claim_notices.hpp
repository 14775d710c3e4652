#pragma once

#include <mutex>
#include <optional>

#include <seam/memory/detail/array_watch.hpp>
#include <seam/memory/detail/block.hpp>

// Announces the claims on a block to the scratchpads whose source it is.
namespace seam::detail {

/// A container is known by its host addresses, because a pad may have a mere span of it.
template <driver D>
array_bytes bytes_in(const block<D>& target, const handover& range) noexcept {
  return target.home == side::host ? host_bytes({target.host + range.offset, range.bytes})
                                   : object_bytes(&target, range.offset, range.bytes);
}

/// A pad announces its own copies, with the gaps between their rows left out.
inline bool is_announced(const claim& entry) noexcept {
  return entry.kind != claim_kind::source && entry.kind != claim_kind::pull &&
         entry.kind != claim_kind::push;
}

/// For a claim that is about to be taken. It releases the block's lock for a while.
template <driver D>
[[gnu::noinline]] void announce_claim(const block<D>& target, const claim& wanted,
                                      std::unique_lock<std::mutex>& lock) {
  const array_bytes bytes = bytes_in(target, wanted.change);
  if (!is_announced(wanted) || !array_watch::may_exist_on(bytes.id)) return;
  lock.unlock();
  // An asynchronous copy holds locks here, so it has waited earlier.
  if (wanted.copy != nullptr) {
    try_before_access(bytes, wanted.change.mode);
  } else {
    before_access(bytes, wanted.change.mode);
  }
  lock.lock();
}

/// What to give `after_write` once a claim that is still held has ended, if anything.
template <driver D>
std::optional<array_bytes> written_under(block<D>& target, claim_id id) noexcept {
  const claim& held = target.claims[id];
  if (!held.writes() || !is_announced(held)) return std::nullopt;
  return bytes_in(target, held.change);
}

}  // namespace seam::detail
