#include <seam/cuda.hpp>

#include "features.hpp"

// CUDA 11 has no memory resources.
#if CUDART_VERSION >= 12000
#include <seam/cuda/cccl_resource.hpp>

template class seam::cccl_resource<seam::pool<seam::cuda_device>>;
static_assert(
    cuda::mr::resource_with<seam::cccl_resource<seam::cuda_device>, cuda::mr::device_accessible>);
#endif

#if defined(__CUDACC__)
__global__ void increment(seam::device_view<int> values) { ++values[threadIdx.x]; }
#endif

int main() {
  const seam::cuda_device gpu = seam::cuda_device::on_device(0);
  toolchains::use_policy(gpu);
  const seam::buffer<int, seam::cuda_pinned> pinned{4, seam::cuda_pinned{gpu.queue()}};
  const seam::buffer<int, seam::cuda_managed> managed{4, seam::cuda_managed{gpu.queue()}};

  seam::buffer<int, seam::cuda_device> data{4, gpu};
  auto step = seam::capture(gpu, [&] {
    const auto loan = seam::lend(data, seam::read_write);
#if defined(__CUDACC__)
    increment<<<1, 4, 0, gpu.queue()>>>(loan.view());
#endif
  });
  step.launch();
}
