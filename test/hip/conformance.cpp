#include "conformance/suite.hpp"
#include "support/hip_rig.hpp"
#include "support/stream_cases.hpp"

#include <catch2/catch_template_test_macros.hpp>

namespace seam::test::hip_conformance {

const bool registered[] = {
    conformance_suite<hip_rig>("hip_unified"),
    conformance_suite<hip_kernels_rig>("hip_unified_kernels"),
    conformance_suite<hip_zero_copy_rig>("hip_unified_zero_copy"),
};

TEMPLATE_TEST_CASE("hip_unified at sizes and on streams beyond the suite's", "[hip]", hip_rig,
                   hip_kernels_rig, hip_zero_copy_rig) {
  large_host_memory_is_lent<TestType>();
  fills_and_copies_keep_to_their_range<TestType>();
  a_loan_covers_a_second_stream<TestType, TestType>();
}

}  // namespace seam::test::hip_conformance
