// Runs on a GPU, and on the stand-in runtime.
#include <seam/hip.hpp>

#include "host/stream_engine_suite.hpp"

#ifdef SEAM_WITH_STANDIN_HIP
#include "standin/control.hpp"
#endif

namespace hip_engine_tests {
using namespace seam;
using namespace seam::test::staging;

TEST_CASE("hip_engine on hip_unified", "[engine]") {
  STATIC_CHECK(std::same_as<decltype(default_engine(std::declval<hip_unified>())), hip_engine>);
  check_stream_engine<hip_unified>("hip_unified");
}

TEST_CASE("copies to and from hip_unified are staged in order", "[engine]") {
  stages_copies(open<hip_unified>("hip_unified", cramped));
}

#ifdef SEAM_WITH_STANDIN_HIP
TEST_CASE("zero-copy hip_unified needs no staging", "[engine]") {
  const standin::scoped_machine machine{{.integrated = true, .pageable_access = true}};
  const auto policy = hip_unified::on_device(0, {.sharing = zero_copy::require});
  const bytes in = noise(150 * 500);
  bytes out(in.size());
  round_trip(stream_rig<hip_unified>{policy}, default_engine(policy), in, out, 500);
  CHECK(default_engine(policy).status().mapped == 27);
}
#endif

}  // namespace hip_engine_tests
