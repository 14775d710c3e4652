// Built twice: against the stand-in, and by nvcc for a GPU.
#include <catch2/catch_template_test_macros.hpp>

#include "adaptor/guest_cases.hpp"
#include "adaptor/release_cases.hpp"
#include "support/cuda_rig.hpp"

namespace seam::test::pool_cuda {

TEMPLATE_TEST_CASE("a CUDA pool that is reserved to its limit serves both sides", "[pool]",
                   cuda_device_rig, cuda_managed_rig, cuda_pinned_rig, cuda_gdr_rig) {
  a_full_reserve_serves_both_sides<TestType>();
}

TEST_CASE("a release during a CUDA capture is put off", "[pool]") {
  releases_in_a_capture<cuda_device_rig>();
}

#ifdef SEAM_WITH_STANDIN_CUDA
TEST_CASE("what a capture put off is freed by the end of the last policy", "[pool]") {
  const reported_errors reported;
  const cuda_machine machine;
  const auto before = standin::live_handles();
  {
    const auto gpu = cuda_device::on_device(0);
    std::optional data{busy_buffer(100, pool{gpu})};
    cuda_api::begin_capture(gpu.queue());
    data.reset();
    cuda_api::destroy_graph(cuda_api::end_capture(gpu.queue()));
  }
  CHECK(standin::live_handles() == before);
  CHECK(reported_errors::take().empty());
}
#endif

}  // namespace seam::test::pool_cuda
