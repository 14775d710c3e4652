#include <catch2/catch_test_macros.hpp>
#include <seam/hip.hpp>

#include "pad_scenarios.hpp"
#include "stream_rig.hpp"

namespace faults::on_hip {

struct hip_runtime {
  using stream = hipStream_t;
  static constexpr auto& get_device = hipGetDevice;
  static constexpr auto& set_device = hipSetDevice;
  static constexpr auto& synchronize = hipDeviceSynchronize;
  static constexpr auto& create_stream = hipStreamCreateWithFlags;
  static constexpr auto& destroy_stream = hipStreamDestroy;
  static constexpr auto& add_callback = hipStreamAddCallback;
};

using hip_rig = stream_rig<seam::hip_unified, hip_runtime>;

void sweep_all(const std::string& name, hip_rig&& rig) {
  sweep_core(name, rig);
  sweep(name + ": existing memory", rig, existing_memory);
  sweep_pad(name, rig);
}

TEST_CASE("replicated hip_unified survives every fault") {
  sweep_all("hip_unified, replicated", hip_rig{{.sharing = seam::zero_copy::off}});
}

TEST_CASE("zero-copy hip_unified survives every fault") {
  sweep_all("hip_unified, zero-copy", hip_rig{{.sharing = seam::zero_copy::require},
                                              {.integrated = true, .pageable_access = true}});
}

}  // namespace faults::on_hip
