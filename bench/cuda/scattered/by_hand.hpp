#pragma once

#include <cstddef>

#include "cuda/scattered/cpu_loops.hpp"
#include "support/block_move.hpp"

/// The hand-written ways to move scattered blocks to and from the array at `device`. They use
/// nothing of the library. Like seam, each starts from indices in ordinary memory.
namespace seam::bench {

/// Threads pack 1 MiB of blocks into pinned memory, one DMA takes it up, and a kernel unpacks it.
/// A download takes the same steps backwards.
block_mover packing_pipeline(word* device, tuning style);

/// One kernel reads or writes the host's array, which must be pinned. It takes up to `most` blocks.
block_mover copy_kernel(word* device, std::size_t most);

/// One `cudaMemcpyAsync` for each block.
block_mover memcpy_loop(word* device);

#if CUDART_VERSION >= 13000
/// One `cudaMemcpyBatchAsync`, which may read its sources in that `order`.
block_mover memcpy_batch(word* device, cudaMemcpySrcAccessOrder order);
#endif

}  // namespace seam::bench
