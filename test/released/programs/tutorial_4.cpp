// needs: nvcc
#include <seam/cuda.hpp>

#include <vector>

__global__ void twice(seam::device_view<const float> x, seam::device_view<float> y) {
  const std::size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < y.size()) y[i] = 2 * x[i];
}

int main() {
  const auto gpu = seam::cuda_device::on_device(0);
  const std::vector<float> input(3'000'000, 21);  // Or the two files.
  std::vector<float> output(input.size());
  const seam::tiling<1> tiles{input.size(), 1 << 20};
  seam::for_each_tile(gpu, seam::tile_input{input, tiles}, seam::tile_output{output, tiles},
                      [&](auto& in, auto& out) {
                        const auto x = seam::lend(in, seam::read_only);
                        const auto y = seam::lend(out, seam::overwrite);
                        twice<<<(y.size() + 255) / 256, 256, 0, gpu.queue()>>>(x.view(), y.view());
                      });
  return output.back() == 42 ? 0 : 1;
}
