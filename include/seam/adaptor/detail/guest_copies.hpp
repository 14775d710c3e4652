#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include <seam/memory/detail/heap_storage.hpp>
#include <seam/memory/driver.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// The host's side of a *guest*: a pooled block that lies in a slab of the other side, or of a
/// smaller alignment, because the pool had no other room. Where the host and the device have
/// separate memory, such a slab has no host address that suits the block. So a container gets one
/// copy in ordinary memory, and a buffer gets one for each map.
class guest_copies {
 public:
  explicit guest_copies(const allocation_request& request) noexcept
      : home_{request.home}, alignment_{request.alignment} {}

  [[nodiscard]] side home() const noexcept { return home_; }

  /// The host's address for a range. `fetch(address)` fills it.
  template <class Fetch>
  [[nodiscard]] std::byte* open(const handover& change, Fetch fetch) {
    if (is_container_loan(change)) {
      fetch(copies_.front().get() + change.offset);
      return copies_.front().get() + change.offset;
    }
    const std::size_t lead = change.offset % alignment_;
    storage made{allocate_on_heap(lead + change.bytes, alignment_), free_on_heap{alignment_}};
    fetch(made.get() + lead);
    const std::lock_guard lock{mutex_};
    return copies_.emplace_back(std::move(made)).get() + lead;
  }

  /// Frees the copy that `open` made for this range, if it made one.
  void close(const handover& change) noexcept {
    if (is_container_loan(change)) return;
    const std::byte* const start = change.host - change.offset % alignment_;
    const std::lock_guard lock{mutex_};
    std::erase_if(copies_, [=](const storage& each) { return each.get() == start; });
  }

 private:
  using storage = std::unique_ptr<std::byte, free_on_heap>;

  [[nodiscard]] bool is_container_loan(const handover& change) const noexcept {
    return home_ == side::host && change.cause == handover_cause::guard;
  }

  side home_;
  std::size_t alignment_;
  std::mutex mutex_;
  std::vector<storage> copies_;
};

}  // namespace seam::detail
