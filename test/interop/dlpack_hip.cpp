#include "dlpack_cases.hpp"
#include "support/hip_rig.hpp"

namespace seam::test::dlpack_hip {

#if defined(__HIP_PLATFORM_NVIDIA__)
constexpr DLDeviceType device = kDLCUDA;
#else
constexpr DLDeviceType device = kDLROCM;
#endif

TEST_CASE("a HIP consumer follows the buffer's work", "[hip]") {
  a_consumer_follows_the_buffers_work<hip_rig, hip_rig>(device);
}

TEST_CASE("HIP tensors are imported", "[hip]") {
  an_import_follows_its_producer_and_outlasts_its_work<hip_rig>();
  another_devices_tensor_is_refused<hip_rig>();
}

}  // namespace seam::test::dlpack_hip
