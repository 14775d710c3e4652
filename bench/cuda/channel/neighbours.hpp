#pragma once

// Other work on the device, on a stream of its own. Each has `run()`, which waits, and
// `is_right()`.
#include <cstddef>

#include <seam/cuda.hpp>

#include "../raw.hpp"

namespace seam::bench::channels {

__host__ __device__ inline unsigned scrambled(unsigned value) {
  for (int i = 0; i < 1000; ++i) value = (value ^ value >> 15) * 2654435761U;
  return value;
}

template <class T>
__global__ void scramble(device_view<T> results) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  results[i] = scrambled(i);
}

/// Arithmetic on every multiprocessor.
class busy_kernel {
 public:
  busy_kernel() : results_{count, cuda_device::on_device(0)} {}

  void run() {
    const auto loan = lend(results_, overwrite);
    scramble<<<count / 256, 256, 0, results_.policy().queue()>>>(loan.view());
    check(cudaGetLastError());
    results_.policy().finish();
  }

  [[nodiscard]] bool is_right() {
    return results_.map(read_only, count - 1, 1)[0] == scrambled(count - 1);
  }

 private:
  static constexpr unsigned count = 1U << 24U;
  buffer<unsigned, cuda_device> results_;
};

/// 256 MiB from pinned memory.
class bulk_upload {
 public:
  bulk_upload()
      : source_(count, 7U, cuda_pinned::on_device(0)), target_{count, cuda_device::on_device(0)} {}

  void run() { copy(source_, target_); }
  [[nodiscard]] bool is_right() { return target_.map(read_only, count - 1, 1)[0] == 7U; }

 private:
  static constexpr std::size_t count = std::size_t{64} << 20U;
  vector<unsigned, cuda_pinned> source_;
  buffer<unsigned, cuda_device> target_;
};

}  // namespace seam::bench::channels
