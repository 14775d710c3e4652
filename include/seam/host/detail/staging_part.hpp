#pragma once

#include <atomic>
#include <cstddef>
#include <exception>

#include <seam/host/detail/staging_link.hpp>
#include <seam/host/detail/staging_pace.hpp>
#include <seam/host/detail/staging_ring.hpp>
#include <seam/scratch/transfer.hpp>

namespace seam::detail {

/// One step of a transfer over the link: a window of a staged one, or the whole of a direct one.
template <staging_link Link>
struct staging_part : ring_entry, link_callback {
  staging_part* next = nullptr;
  /// Null once the transfer is withdrawn or complete. A waiter watches it without the lock.
  std::atomic<transfer*> job{nullptr};
  void* lane = nullptr;
  typename Link::address device{};  ///< Of the transfer's image.
  typename Link::mark after;
  typename Link::mark mark;
  std::size_t offset = 0;  ///< In the transfer's image.
  std::size_t piece = 0;   ///< What a thread claims at a time.
  staging_clock::time_point issued_at;
  staging_clock::duration copying{};
  staging_clock::duration crossing{};

  // The last part of a transfer speaks for all of it.
  staging_part* last = nullptr;
  staging_part* first = nullptr;  ///< Stale once `begun`.
  bool begun = false;
  std::exception_ptr failure;

  /// Enqueues the part, whose place in the ring is `window`. If `gated`, the callback goes first.
  void enqueue(Link& link, std::byte* window, bool gated) {
    const transfer& copy = *job;
    link.follow(after);
    if (gated) link.call(*this);
    if (bytes != 0) {
      link.copy(device, window, {0, offset, bytes, 1, bytes, bytes});
    } else {
      copy.for_each_box([&](const strided_box& box) {
        link.copy(device, copy.array().data() + box.array_offset, box);
      });
    }
    mark = link.submit();
  }
};

}  // namespace seam::detail
