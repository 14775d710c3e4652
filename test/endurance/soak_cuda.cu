#include "endurance/soak.hpp"
#include "support/cuda_rig.hpp"

namespace seam::test::soak {

const source on_cuda{[](std::vector<workload>& workloads) {
  add<cuda_device_rig>(workloads, "cuda_device", [] { return cuda_device::on_device(0); });
  add<cuda_pinned_rig>(workloads, "cuda_pinned", [] { return cuda_pinned::on_device(0); });
#ifdef SEAM_WITH_VULKAN
  const auto open = [] { return cuda_gdr::on_device(0); };
  add<cuda_gdr_rig>(workloads, "cuda_gdr", open);
  add<adapted<cuda_gdr_rig, pool>>(workloads, "pool<cuda_gdr>", open);
#endif
}};

}  // namespace seam::test::soak
