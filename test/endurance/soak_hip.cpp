#include "endurance/soak.hpp"
#include "support/hip_rig.hpp"

namespace seam::test::soak {

const source on_hip{[](std::vector<workload>& workloads) {
  add<hip_rig>(workloads, "hip_unified", [] { return hip_unified::on_device(0); });
}};

}  // namespace seam::test::soak
