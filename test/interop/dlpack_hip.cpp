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

TEST_CASE("memory is kept for a HIP consumer that names no stream", "[hip]") {
  memory_is_kept_for_an_unknown_stream<hip_rig, hip_rig>();
  memory_is_kept_for_an_unknown_stream<adapted<hip_rig, pool>, hip_rig>();
  memory_is_kept_for_an_unknown_stream<adapted<hip_rig, checked>, hip_rig>();
}

TEST_CASE("HIP tensors are exported and dropped beside a channel", "[hip]") {
  tensors_beside_a_channel<hip_rig, hip_unified>();
}

TEST_CASE("a HIP tensor is dropped during a capture", "[hip]") {
  a_deleter_leaves_a_capture_whole<hip_rig>();
}

TEST_CASE("an import into a HIP pool outlasts its work", "[hip]") {
  an_import_follows_its_producer_and_outlasts_its_work<adapted<hip_rig, pool>>();
}

TEST_CASE("HIP tensors are imported", "[hip]") {
  an_import_follows_its_producer_and_outlasts_its_work<hip_rig>();
  another_devices_tensor_is_refused<hip_rig>();
}

}  // namespace seam::test::dlpack_hip
