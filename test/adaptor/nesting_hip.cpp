// Built twice: against the stand-in, and for a GPU.
#include "adaptor/nesting.hpp"
#include "support/hip_rig.hpp"
#include "support/testing.hpp"

namespace seam::test::nesting_hip {

const bool registered[] = {
    conformance_suite<nested<hip_rig>>("tracked_checked_pool_hip_unified"),
    conformance_suite<nested<hip_zero_copy_rig>>("tracked_checked_pool_hip_unified_zero_copy")};

TEST_CASE("tiles pass through adaptors over hip_unified", "[tracked]") {
  tiles_pass_through_adaptors<nested<hip_rig>>();
}

}  // namespace seam::test::nesting_hip
