#pragma once

#include <cstddef>

#include "cuda/scattered/kernels.hpp"

/// The loops with which the baselines fill and empty pinned memory. Their stores bypass the cache,
/// with the widest vectors that the CPU has, so the targets must start on a cache line. On a CPU
/// without AVX2 they are plain loops.
namespace seam::bench {

/// Each baseline runs in both ways, and the faster one counts.
enum class tuning : unsigned char {
  plain,  ///< Reads in order. A thread has three chunks in flight.
  tuned,  ///< Reads further ahead, and eight pages side by side. A thread has two in flight.
};

/// Copies `count` blocks of `length` words, and prefetches the block after next meanwhile.
void stream_blocks(block_side from, block_side to, std::size_t count, std::size_t length,
                   tuning style);

/// Converts `count` values, which is a multiple of 4,096.
void stream_narrowed(const double* from, float* to, std::size_t count, tuning style);

}  // namespace seam::bench
