// needs: nvcc
#include <seam/cuda.hpp>

__global__ void increment(seam::device_view<int> data) { ++data[threadIdx.x]; }

int main() {
  const auto gpu = seam::cuda_device::on_device(0);
  seam::buffer<int, seam::cuda_device> data{256, gpu};
  seam::fill(data, 0);
  auto step = seam::capture(gpu, [&] {
    const auto loan = seam::lend(data, seam::read_write);
    increment<<<1, 256, 0, gpu.queue()>>>(loan.view());
  });
  for (int i = 0; i < 42; ++i) step.launch();
  return data.map(seam::read_only)[0] == 42 ? 0 : 1;  // The map waits for the launches.
}
