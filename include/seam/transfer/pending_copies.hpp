#pragma once

#include <iterator>
#include <span>

#include <seam/memory/access.hpp>
#include <seam/memory/detail/copy_order.hpp>
#include <seam/transfer/copy.hpp>

// For code that is not seam's, and needs the rule of order without having the `pending_copy`.
namespace seam {

/// What an access to some bytes would meet of their asynchronous copies.
enum class copies_state : unsigned char {
  over,     ///< Nothing.
  pending,  ///< It would wait for one. A copy that the device's queue waits for does not count.
  failed,   ///< It would not wait, but throw a failure.
};

/// Asks after the asynchronous copies that conflict with `access` to an end. It throws no failure.
template <copy_end End, access_tag A>
[[nodiscard]] copies_state state_of_copies(End&& end, A /*access*/) {
  copies_state found = copies_state::over;
  if (std::size(end) == 0 || !detail::copies().any()) return found;
  detail::with_end_at_rest(detail::end_of(end), [&](const auto& present) {
    const detail::byte_use use{detail::bytes_of_end(present), A::mode != access_mode::read_only};
    if (!detail::copies().are_done(use)) {
      found = copies_state::pending;
    } else if (detail::copies().have_failed(use)) {
      found = copies_state::failed;
    }
  });
  return found;
}

/// Waits for the asynchronous copies that conflict with `access` to host memory.
/// @throws the failure of a copy into it, unless that has been thrown already.
template <host_range R, access_tag A>
void wait_for_copies(R&& range, A /*access*/) {
  detail::follow_copies(detail::host_bytes(std::as_bytes(detail::as_span(range))), A::mode);
}

/// Waits for all the asynchronous copies of an end that is about to be freed. A failure stays with
/// its `pending_copy`, and is not met by whatever has that memory next.
template <copy_end End>
void forget_copies(End&& end) {
  if (std::size(end) == 0 || !detail::copies().any()) return;
  detail::with_end_at_rest(detail::end_of(end), [](const auto& present) {
    detail::copies().part_with(detail::bytes_of_end(present), nullptr);
  });
}

}  // namespace seam
