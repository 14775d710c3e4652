#include "cuda/spilling/kernels.hpp"

#include <array>
#include <utility>

namespace seam::bench {
namespace {

constexpr unsigned block = 256;
constexpr std::size_t slow_bytes_a_nanosecond = 25;

__device__ unsigned long long nanoseconds() {
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void visit(uint4* data, model_part part, word addend, action what, word* tally) {
  const std::size_t i = std::size_t{blockIdx.x} * block + threadIdx.x;
  if (i == 0) atomicAdd(&tally[0], 1U);
  // It waits first, so that it also finds a part that is replaced before its kernel is over.
  if (i == 0 && what == action::read_slowly) {
    const auto end = nanoseconds() + part.words * sizeof(word) / slow_bytes_a_nanosecond;
    while (nanoseconds() < end) {
    }
  }
  const std::size_t at = part.first + 4 * i;
  const uint4 right{noise(at) + addend, noise(at + 1) + addend, noise(at + 2) + addend,
                    noise(at + 3) + addend};
  if (what == action::fill) {
    data[i] = right;
    return;
  }
  const uint4 found = data[i];
  if (found.x != right.x || found.y != right.y || found.z != right.z || found.w != right.w) {
    tally[1] = 1;
  }
  if (what == action::raise) data[i] = {found.x + 1, found.y + 1, found.z + 1, found.w + 1};
}

void clear(word* tally) {
  check(cudaMemset(tally, 0, 2 * sizeof(word)));
  check(cudaStreamSynchronize(nullptr));
}

}  // namespace

model_kernels::model_kernels() : tally_{raw_device<word>(2)} { clear(tally_.get()); }

void model_kernels::launch(const word* data, model_part part, word addend, action what,
                           cudaStream_t stream) {
  const auto blocks = static_cast<unsigned>(part.words / 4 / block);
  visit<<<blocks, block, 0, stream>>>(reinterpret_cast<uint4*>(const_cast<word*>(data)), part,
                                      addend, what, tally_.get());
  check(cudaGetLastError());
  ++launches_;
}

bool model_kernels::all_right() {
  std::array<word, 2> tally{};
  check(cudaMemcpy(tally.data(), tally_.get(), sizeof tally, cudaMemcpyDeviceToHost));
  clear(tally_.get());
  return tally[0] == std::exchange(launches_, 0) && tally[0] != 0 && tally[1] == 0;
}

}  // namespace seam::bench
