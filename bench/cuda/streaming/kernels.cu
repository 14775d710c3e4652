#include "cuda/streaming/kernels.hpp"

#include "cuda/raw.hpp"

namespace seam::bench {
namespace {

constexpr unsigned block = 256;

unsigned blocks_for(std::size_t threads) { return static_cast<unsigned>(threads / block); }

__global__ void add(const uint4* in, uint4* out, word addend) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const uint4 four = in[i];
  out[i] = {four.x + addend, four.y + addend, four.z + addend, four.w + addend};
}

__global__ void fill(word* data, word addend) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] = noise(i) + addend;
}

__global__ void compare(const word* data, word addend, word* wrong) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (data[i] != noise(i) + addend) *wrong = 1;
}

}  // namespace

void launch_add(const word* in, word* out, std::size_t words, word addend, cudaStream_t stream) {
  add<<<blocks_for(words / 4), block, 0, stream>>>(reinterpret_cast<const uint4*>(in),
                                                   reinterpret_cast<uint4*>(out), addend);
}

void fill_on_device(word* data, std::size_t words, word addend, cudaStream_t stream) {
  fill<<<blocks_for(words), block, 0, stream>>>(data, addend);
  check(cudaGetLastError());
  check(cudaStreamSynchronize(stream));
}

bool holds_on_device(const word* data, std::size_t words, word addend, cudaStream_t stream) {
  static word* const flag = raw_device<word>(1);
  check(cudaMemsetAsync(flag, 0, sizeof(word), stream));
  compare<<<blocks_for(words), block, 0, stream>>>(data, addend, flag);
  check(cudaGetLastError());
  word wrong = 1;
  check(cudaMemcpyAsync(&wrong, flag, sizeof(word), cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  return wrong == 0;
}

}  // namespace seam::bench
