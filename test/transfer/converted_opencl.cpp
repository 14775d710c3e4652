#include "support/opencl_rig.hpp"
#include "transfer/converted_cases.hpp"

namespace seam::test::conversions {

TEST_CASE("converted and reordered ends are staged", "[converted]") {
  check_converted_ends<cl_buffer_rig<>>();
}

}  // namespace seam::test::conversions
