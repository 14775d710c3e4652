// Built twice: against the stand-in, and by nvcc for a GPU.
#include "support/cuda_rig.hpp"
#include "transfer/converted_cases.hpp"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

namespace seam::test::conversions {

TEST_CASE("converted and reordered ends are staged", "[converted]") {
  check_converted_ends<cuda_device_rig>();
}

#ifdef __CUDACC__
TEST_CASE("doubles convert to and from __half", "[converted]") {
  std::vector<double> doubles{-2.75, 2049, 1e5};
  std::vector<__half> halves(3);
  copy(converted<__half>(doubles), halves);
  std::vector<short> shorts(3);
  copy(converted<short>(halves), shorts);
  CHECK(shorts == std::vector<short>{-2, 2048, 32767});
  copy(halves, converted<__half>(doubles));
  CHECK(doubles[0] == -2.75);
  CHECK(doubles[1] == 2048);
}
#endif

}  // namespace seam::test::conversions
