// What the program and a shared library must know of each other.
#include "hidden_library.hpp"
#include "support/cuda_rig.hpp"
#include "support/testing.hpp"

namespace seam::test::cuda_libraries {

TEST_CASE("a graph records the loans of a library with hidden visibility", "[cuda]") {
  cuda_device_rig rig;
  auto data = counting_buffer(256, rig.policy);
  auto step = capture(rig.policy, [&] { fill_in_library(&data); });
  {
    const auto mapped = data.map(read_only);
    CHECK_THROWS_AS(step.launch(), coherence_error);
  }
  step.launch();
  CHECK(contents(data) == std::vector<int>(256, 0));
}

TEST_CASE("an array stays pinned when a library's pin ends", "[cuda]") {
  cuda_pinned_rig rig;
  std::vector<int> array = counting(1 << 16);
  pinned_range pinned;
  pin_in_library(array.data(), 1 << 16, &rig.policy, &pinned);
  shared_array shared{std::span{array}, rig.policy};
  pinned = {};
  CHECK(cuda_api::kind_of(array.data(), sizeof(int)) == memory_kind::pinned);
}

}  // namespace seam::test::cuda_libraries
