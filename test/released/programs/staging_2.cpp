// needs: cuda
#include <seam/cuda.hpp>

#include <span>
#include <vector>

int main() {
  const auto gpu = seam::cuda_device::on_device(0);
  const std::vector<float> samples(1 << 24, 1.0F);
  const auto pinned = seam::pin(std::span{samples}, gpu);
  seam::buffer<float, seam::cuda_device> data{samples.size(), gpu};
  for (int pass = 0; pass < 10; ++pass) seam::copy(samples, data);
  return pinned.direct() && seam::default_engine(gpu).status().staged == 0 ? 0 : 1;
}
