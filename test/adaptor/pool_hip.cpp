// Built twice: against the stand-in, and for a GPU.
#include <catch2/catch_template_test_macros.hpp>

#include "adaptor/guest_cases.hpp"
#include "adaptor/release_cases.hpp"
#include "support/hip_rig.hpp"

namespace seam::test::pool_hip {

TEMPLATE_TEST_CASE("a HIP pool that is reserved to its limit serves both sides", "[pool]", hip_rig,
                   hip_zero_copy_rig) {
  a_full_reserve_serves_both_sides<TestType>();
}

TEMPLATE_TEST_CASE("a release during a HIP capture is put off", "[pool]", hip_rig,
                   hip_zero_copy_rig) {
  releases_in_a_capture<TestType>();
}

}  // namespace seam::test::pool_hip
