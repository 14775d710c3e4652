#include "cuda/scattered/kernels.hpp"

#include <bit>

#include "cuda/raw.hpp"

namespace seam::bench {
namespace {

constexpr unsigned group = 256;

unsigned groups_for(std::size_t threads) {
  return static_cast<unsigned>((threads + group - 1) / group);
}

/// A unit is 16 bytes, and a block has `1 << shift` of them.
__device__ uint4* unit_at(block_side side, std::size_t unit, unsigned shift) {
  const std::size_t block = unit >> shift;
  const std::size_t place = side.ids == nullptr ? block : side.ids[block];
  return reinterpret_cast<uint4*>(side.words) + (place << shift) + (unit - (block << shift));
}

__global__ void __launch_bounds__(1024)
    copy_units(block_side from, block_side to, std::size_t units, unsigned shift) {
  const std::size_t threads = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t unit = blockIdx.x * blockDim.x + threadIdx.x; unit < units; unit += threads) {
    *unit_at(to, unit, shift) = *unit_at(from, unit, shift);
  }
}

template <class T>
__global__ void compare(const T* data, std::size_t count, std::size_t first, word* wrong) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count && data[i] != static_cast<T>(noise(first + i))) *wrong = 1;
}

}  // namespace

void launch_block_copy(block_side from, block_side to, std::size_t count, std::size_t length,
                       grid threads, cudaStream_t stream) {
  const std::size_t block_units = length * sizeof(word) / sizeof(uint4);
  const std::size_t units = count * block_units;
  const auto shift = static_cast<unsigned>(std::countr_zero(block_units));
  const bool narrow = threads == grid::narrow;
  copy_units<<<narrow ? 32 : groups_for(units), narrow ? 1024 : group, 0, stream>>>(from, to, units,
                                                                                    shift);
  check(cudaGetLastError());
}

template <class T>
void launch_comparison(const T* data, std::size_t count, std::size_t first, word* wrong,
                       cudaStream_t stream) {
  compare<<<groups_for(count), group, 0, stream>>>(data, count, first, wrong);
  check(cudaGetLastError());
}

template void launch_comparison(const word*, std::size_t, std::size_t, word*, cudaStream_t);
template void launch_comparison(const float*, std::size_t, std::size_t, word*, cudaStream_t);

}  // namespace seam::bench
