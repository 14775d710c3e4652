#pragma once

#include <seam/cuda.hpp>

#include "stream_rig.hpp"

namespace faults {

struct cuda_runtime {
  using stream = cudaStream_t;
  static constexpr auto& get_device = cudaGetDevice;
  static constexpr auto& set_device = cudaSetDevice;
  static constexpr auto& synchronize = cudaDeviceSynchronize;
  static constexpr auto& create_stream = cudaStreamCreateWithFlags;
  static constexpr auto& destroy_stream = cudaStreamDestroy;
  static constexpr auto& add_callback = cudaStreamAddCallback;
};

template <class B>
using cuda_rig = stream_rig<B, cuda_runtime>;

}  // namespace faults
