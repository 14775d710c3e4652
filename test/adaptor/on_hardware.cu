#include "adaptor/nesting_cuda.cpp"
#include "adaptor/pool_cuda.cpp"

#include <cuda/std/mdspan>

namespace seam::test::adaptor_on_hardware {

template <class Matrix>
__global__ void number_cells(Matrix cells) {
  cells(blockIdx.x, threadIdx.x) = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
}

TEST_CASE("a kernel takes a loan as CUDA's mdspan", "[mdspan]") {
  const adapted<cuda_device_rig, checked> rig;
  vector<int, checked<cuda_device>> values(15, rig.policy);
  {
    const auto loan = lend(values, overwrite);
    number_cells<<<3, 5, 0, rig.policy.queue()>>>(to_mdspan<cuda::std::mdspan>(loan, 3, 5));
  }
  CHECK(contents(values) == counting(15));
}

}  // namespace seam::test::adaptor_on_hardware
