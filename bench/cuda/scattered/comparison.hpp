#pragma once

#include <cstddef>

#include <seam/cuda.hpp>

#include "cuda/scattered/kernels.hpp"
#include "cuda/streaming/owned.hpp"

namespace seam::bench {

/// Compares any number of buffers with the noise, on the GPU.
class noise_comparison {
 public:
  explicit noise_comparison(const cuda_device& gpu) : gpu_{gpu} { wrong_[0] = 0; }

  /// The buffer should start with the noise's word `first`.
  template <class T>
  void add(const buffer<T, cuda_device>& data, std::size_t first = 0) {
    launch_comparison(lend(data, read_only).data(), data.size(), first, wrong_.get(), gpu_.queue());
  }

  [[nodiscard]] bool all_equal() const {
    check(cudaStreamSynchronize(gpu_.queue()));
    return wrong_[0] == 0;
  }

 private:
  cuda_device gpu_;
  pinned_words wrong_{raw_pinned<word>(1)};
};

}  // namespace seam::bench
