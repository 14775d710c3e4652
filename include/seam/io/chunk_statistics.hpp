#pragma once

#include <cstddef>

namespace seam {

/// What a `chunked_array` has asked of its store so far, and what that has cost in memory.
struct chunk_statistics {
  std::size_t reads = 0;            ///< The calls of `read_chunk` that succeeded.
  std::size_t repeated_reads = 0;   ///< Those for a chunk read before, since the last pad began.
  std::size_t writes = 0;           ///< The calls of `write_chunk` that succeeded.
  std::size_t repeated_writes = 0;  ///< Those for a chunk that had been written before.
  std::size_t cache_bytes = 0;      ///< The most that the cache may hold now.
  std::size_t peak_bytes = 0;       ///< The most that it has held.
};

}  // namespace seam
