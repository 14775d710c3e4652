#pragma once

#include <cstddef>
#include <string>

#include <seam/memory/error.hpp>

namespace seam::detail {

/// `kept` is the size of the slabs that have a live block.
[[noreturn]] inline void throw_over_limit(std::size_t bytes, std::size_t limit, std::size_t kept) {
  throw out_of_memory{"the pool cannot take " + std::to_string(bytes) +
                      " more bytes within its limit of " + std::to_string(limit) +
                      ": live blocks keep slabs of " + std::to_string(kept) +
                      " bytes, in which no gap is that long; free some, or raise "
                      "pool_options::limit"};
}

[[noreturn]] inline void throw_busy_in_capture(std::size_t bytes) {
  throw out_of_memory{"the pool could make room for " + std::to_string(bytes) +
                      " more bytes only by waiting for a stream that is being captured; call "
                      "finish() and trim() before the capture, or allocate before it"};
}

}  // namespace seam::detail
