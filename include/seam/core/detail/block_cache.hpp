#pragma once

#include <seam/core/detail/block.hpp>

namespace seam::detail {

/// Keeps freed blocks, record and all, for the next request. A pool specialises it; this keeps
/// none.
template <class D>
struct block_cache {
  explicit block_cache(domain<D>& /*of*/) noexcept {}

  /// A spare block that serves the request, or null.
  block<D>* take(const allocation_request& /*request*/) noexcept { return nullptr; }
  /// Offers a freed block; false if it is not wanted.
  bool put(block<D>& /*freed*/) noexcept { return false; }
  /// Rounds a request that `take` missed. Until it returns null, the list it returns is destroyed.
  block<D>* make_room(allocation_request& /*request*/) noexcept { return nullptr; }
  /// Told of the block that was then made for the request, as it stood before rounding.
  void adopt(block<D>& /*made*/, const allocation_request& /*request*/) noexcept {}
  /// Gives up some spare blocks as a list; null when there are no more.
  block<D>* flush() noexcept { return nullptr; }
};

}  // namespace seam::detail
