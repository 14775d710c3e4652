#pragma once

#include <cstddef>
#include <limits>

namespace seam {

/// The settings of a `pool`.
struct pool_options {
  /// The most bytes that it may hold from upstream.
  std::size_t limit = std::numeric_limits<std::size_t>::max();
  /// The least size of a slab, where allocations can be split. Slabs grow with the pool, but to no
  /// more than a 64th of the limit, unless one block needs it.
  std::size_t slab_bytes = std::size_t{4} << 20U;
  /// Gives each block an upstream allocation of exactly its size, so that a tool such as
  /// compute-sanitizer sees an overrun. `SEAM_POOL_EXACT=1` in the environment sets it for all
  /// pools. The pool then reuses a block only for that size, and `info().mode` says so.
  bool exact = false;
};

}  // namespace seam
