// Runs on a GPU, and on the stand-in runtime.
#include <seam/hip.hpp>

#include "support/hip_rig.hpp"
#include "support/stream_block_cases.hpp"

namespace hip_block_tests {
using namespace seam;
using namespace seam::test::blocks;

TEST_CASE("HIP's link copies scattered blocks", "[blocks]") {
  STATIC_CHECK(stream_link<hip_api>::kernels_reach_host);
  const test::hip_rig rig;
  const auto endpoint = endpoint_of(rig.policy);
  check_link<stream_link<hip_api>>(rig.policy.driver(), endpoint, shapes());
  CHECK(endpoint.cannot_copy_blocks(nullptr) == nullptr);
}

TEST_CASE("hip_unified copies scattered blocks", "[blocks]") {
  SECTION("replicated") { check_hooks_of(test::hip_rig{}.policy); }
  SECTION("zero-copy") {
    const test::hip_zero_copy_rig rig;
    check_hooks_of(rig.policy);
  }
}

TEST_CASE("beside a channel, HIP copies blocks without loading a kernel", "[blocks]") {
  check_beside_a_channel(test::hip_rig{}.policy);
}

#ifdef SEAM_WITH_STANDIN_HIP
TEST_CASE("HIP's policies share one copy kernel", "[blocks]") {
  check_one_kernel_for_a_device<hip_unified>();
}

TEST_CASE("HIP copies blocks even if their kernel cannot be loaded", "[blocks]") {
  check_failed_load<hip_unified>("hiprtcCompileProgram");
  check_failed_load<hip_unified>("hipModuleLoadData");
}
#endif

}  // namespace hip_block_tests
