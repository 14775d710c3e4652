#pragma once

#include <cstddef>

#include <cuda_runtime_api.h>

#include "support/block_move.hpp"

namespace seam::bench {

/// One side of a copy of blocks. Without `ids`, the blocks lie side by side.
struct block_side {
  word* words;
  const block_id* ids = nullptr;
};

/// How many threads copy. Each takes 16 bytes at a time.
enum class grid : unsigned char {
  covering,  ///< One for every 16 bytes.
  narrow,    ///< 32 groups of 1,024, which are enough to fill the link.
};

/// Enqueues a copy of `count` blocks of `length` words. All four arrays may be device memory or
/// pinned memory.
void launch_block_copy(block_side from, block_side to, std::size_t count, std::size_t length,
                       grid threads, cudaStream_t stream);

/// Enqueues a kernel that sets `*wrong` to 1 unless `data[i]` is `noise(first + i)`, as a `T`.
/// `T` is `word` or `float`.
template <class T>
void launch_comparison(const T* data, std::size_t count, std::size_t first, word* wrong,
                       cudaStream_t stream);

}  // namespace seam::bench
