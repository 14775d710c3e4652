#pragma once

#include <cstddef>

#include <cuda_runtime_api.h>

#include "support/noise.hpp"

/// The kernels of the streaming rows. Every count of words is a multiple of `page_words`.
namespace seam::bench {

inline constexpr std::size_t page_words = 4096 / sizeof(word);

/// Enqueues `out[i] = in[i] + addend`. It is the work of seam's rows and of the baselines alike.
void launch_add(const word* in, word* out, std::size_t words, word addend, cudaStream_t stream);

/// Sets device memory to the noise plus `addend`, and waits.
void fill_on_device(word* data, std::size_t words, word addend, cudaStream_t stream);

/// Whether device memory holds the noise plus `addend`.
bool holds_on_device(const word* data, std::size_t words, word addend, cudaStream_t stream);

}  // namespace seam::bench
