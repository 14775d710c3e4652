#pragma once

#include <iterator>
#include <span>
#include <utility>

#include <seam/memory/access.hpp>
#include <seam/memory/detail/copy_order.hpp>
#include <seam/transfer/copy.hpp>

// For code that is not seam's, and needs the rule of order without having the `pending_copy`.
namespace seam {

namespace detail {

/// An end whose bytes do not move, as those of a buffer under `spilling` do.
template <class End>
concept unmoving_end = copy_end<End> && !may_move<decltype(end_of(std::declval<End&>()))>;

}  // namespace detail

/// Whether `access` to an end would have to wait for an asynchronous copy of it.
template <detail::unmoving_end End, access_tag A>
[[nodiscard]] bool has_pending_copies(End&& end, A /*access*/) {
  if (std::size(end) == 0 || !detail::copies().any()) return false;
  return !detail::copies().are_done(
      {detail::bytes_of_end(detail::end_of(end)), A::mode != access_mode::read_only});
}

/// Waits for the asynchronous copies that conflict with `access` to host memory.
/// @throws the failure of a copy into it, unless that has been thrown already.
template <host_range R, access_tag A>
void wait_for_copies(R&& range, A /*access*/) {
  detail::follow_copies(detail::host_bytes(std::as_bytes(detail::as_span(range))), A::mode);
}

/// Waits for all the asynchronous copies of an end that is about to be freed. A failure stays with
/// its `pending_copy`, and is not met by whatever has that memory next.
template <detail::unmoving_end End>
void forget_copies(End&& end) {
  if (std::size(end) == 0 || !detail::copies().any()) return;
  detail::copies().part_with(detail::bytes_of_end(detail::end_of(end)), nullptr);
}

}  // namespace seam
