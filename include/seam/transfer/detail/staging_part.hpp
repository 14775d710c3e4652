#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <utility>

#include <seam/transfer/detail/link_commands.hpp>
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
  typename Link::event sent;        ///< If this part ends a batch: that point on the link.
  std::size_t offset = 0;           ///< In the transfer's image.
  std::size_t piece = 1;            ///< What a thread claims at a time.
  bool writes_file = false;
  bool is_small = false;  ///< It is of a small copy with no fence, which may join others' batch.
  /// The last of the parts that were enqueued together with this one, and share one event.
  staging_part* batch_end = nullptr;

  // The state of the whole transfer is kept in its last part.
  staging_part* last = nullptr;
  staging_part* first = nullptr;  ///< Stale once `begun`.
  bool begun = false;
  std::exception_ptr failure;

  /// Keeps `reason`, which may be null, unless the transfer has failed already.
  void fail(const std::exception_ptr& reason) noexcept {
    if (reason && !last->failure) last->failure = reason;
  }

  /// Enqueues the part, whose place in the ring is `window`. If it is `unfilled`, a callback that
  /// makes its batch ready goes first.
  void enqueue(Link& link, std::byte* window, bool unfilled) {
    const transfer& copy = *job;
    link.follow(after);
    if (unfilled) link.call(*this);
    if (const auto plain = internals::of(copy); plain.on_device.shape != nullptr) {
      const box_shape in_ring{bytes, 1};
      const bool staged = bytes != 0;
      link_commands<Link>{link,
                          device,
                          copy,
                          offset,
                          staged ? window : plain.array.host,
                          staged ? in_ring : *plain.runs}
          .enqueue();
    } else if (bytes != 0) {
      link.copy(device, window, {0, offset, bytes, 1, bytes, bytes});
    } else {
      copy.for_each_box([&](const strided_box& box) {
        link.copy(device, copy.array().data() + box.array_offset, box);
      });
    }
  }
};

/// Visits the parts from `first` to `last`, which is included. `visit` may recycle them.
template <staging_link Link, class Visit>
void for_each_part(staging_part<Link>& first, staging_part<Link>& last, Visit visit) {
  for (staging_part<Link>* each = &first; each != &last;) visit(*std::exchange(each, each->next));
  visit(last);
}

}  // namespace seam::detail
