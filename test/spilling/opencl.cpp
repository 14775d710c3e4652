#include "spilling/cases.hpp"
#include "support/opencl_rig.hpp"

namespace seam::test::spills::on_opencl {

TEST_CASE("random use agrees with plain vectors", "[spilling]") {
  random_use_agrees_with_plain_vectors<cl_buffer_rig<>>();
}

}  // namespace seam::test::spills::on_opencl
