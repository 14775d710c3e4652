// Built twice: against the stand-in, and by nvcc for a GPU.
#include "support/cuda_rig.hpp"
#include "transfer/converted_cases.hpp"

namespace seam::test::conversions {

TEST_CASE("converted and reordered ends are staged", "[converted]") {
  check_converted_ends<cuda_device_rig>();
}

}  // namespace seam::test::conversions
