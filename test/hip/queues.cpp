// Several streams, and graphs.
#include "support/graph_cases.hpp"
#include "support/hip_rig.hpp"
#include "support/peer_cases.hpp"
#include "support/queue_cases.hpp"

#include <catch2/catch_template_test_macros.hpp>

namespace seam::test::hip_queues {

TEMPLATE_TEST_CASE("copies between HIP streams stay on the GPU", "[hip]", hip_rig, hip_kernels_rig,
                   hip_zero_copy_rig) {
  TestType rig;
  TestType other;
  copies_stay_on_the_device(rig, rig.policy, other, pool{other.policy});
}

TEST_CASE("a pool is ordered by its HIP streams", "[hip]") {
  a_pool_is_ordered_by_its_queues<hip_rig>();
}

TEMPLATE_TEST_CASE("HIP graphs", "[hip]", hip_rig, hip_zero_copy_rig) {
  a_launch_takes_the_loans_again<TestType>();
  what_a_graph_cannot_hold_is_refused<TestType>();
  loans_work_in_the_users_capture<TestType>();
}

TEMPLATE_TEST_CASE("HIP graphs under adaptors", "[hip]", hip_rig, hip_zero_copy_rig) {
  a_launch_takes_the_loans_again<adapted<adapted<TestType, checked>, tracked>>();
}

#ifdef SEAM_WITH_STANDIN_HIP
TEST_CASE("a HIP device with too many peers copies through the host", "[hip]") {
  a_device_with_too_many_peers_copies_through_the_host<hip_unified>();
}
#endif

}  // namespace seam::test::hip_queues
