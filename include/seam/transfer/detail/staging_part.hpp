#pragma once

#include <atomic>
#include <cstddef>
#include <exception>

#include <seam/transfer/detail/staging_ring.hpp>
#include <seam/transfer/staging_link.hpp>
#include <seam/transfer/transfer.hpp>

namespace seam::detail {

template <staging_link Link>
class staging_lane;

/// What goes over the link at one time: a window of a staged transfer, or all of a direct one.
template <staging_link Link>
struct staging_part : ring_entry, link_callback {
  staging_part* next = nullptr;

  /// Null once the transfer is withdrawn or complete. A waiter watches it without the lock.
  std::atomic<transfer*> job{nullptr};
  staging_lane<Link>* lane = nullptr;
  typename Link::address device{};  ///< Of the transfer's image.
  typename Link::event after;       ///< Earlier work on that memory.
  typename Link::event sent;        ///< The end of this part on the link.
  std::size_t offset = 0;           ///< In the transfer's image.
  std::size_t piece = 1;            ///< What a thread claims at a time.
  bool writes_file = false;

  // The state of the whole transfer is kept in its last part.
  staging_part* last = nullptr;
  staging_part* first = nullptr;  ///< Stale once `begun`.
  bool begun = false;
  std::exception_ptr failure;

  /// Enqueues the part, whose place in the ring is `window`. If it is `unfilled`, a callback that
  /// fills it goes first.
  void enqueue(Link& link, std::byte* window, bool unfilled) {
    const transfer& copy = *job;
    link.follow(after);
    if (unfilled) link.call(*this);
    if (bytes != 0) {
      link.copy(device, window, {0, offset, bytes, 1, bytes, bytes});
    } else {
      copy.for_each_box([&](const strided_box& box) {
        link.copy(device, copy.array().data() + box.array_offset, box);
      });
    }
    sent = link.submit();
  }
};

}  // namespace seam::detail
