#pragma once

#include <cstddef>

#include <cuda_runtime_api.h>

#include <seam/cuda/detail/check.hpp>

#include "support/streaming.hpp"

/// The baselines' own resources, which last as long as the program.
namespace seam::bench {

inline void check(cudaError_t code) { detail::check_cuda(code, "a baseline's call"); }

template <class T>
T* raw_device(std::size_t count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return static_cast<T*>(memory);
}

template <class T>
T* raw_pinned(std::size_t count) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, count * sizeof(T)));
  return static_cast<T*>(memory);
}

inline cudaStream_t raw_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

inline const stream_data& pinned_data() {
  static const stream_data data{raw_pinned<word>(stream_words), raw_pinned<word>(stream_words)};
  return data;
}

}  // namespace seam::bench
