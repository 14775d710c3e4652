// Several streams, and graphs.
#include "support/default_stream_cases.hpp"
#include "support/graph_cases.hpp"
#include "support/graph_loan_cases.hpp"
#include "support/hip_rig.hpp"
#include "support/peer_cases.hpp"
#include "support/queue_cases.hpp"
#include "support/stream_cases.hpp"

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

TEST_CASE("no loan escapes a HIP graph", "[hip]") { no_loan_escapes_a_graph<hip_rig>(); }

TEMPLATE_TEST_CASE("loans cover HIP's default stream", "[hip]", hip_rig, hip_zero_copy_rig) {
  the_default_stream_is_covered<TestType>(hipStream_t{});
}

TEST_CASE("HIP memory stays pinned for its last user", "[hip]") {
  memory_stays_pinned_for_its_last_user<hip_rig>();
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
