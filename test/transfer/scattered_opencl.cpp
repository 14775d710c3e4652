#include "support/opencl_rig.hpp"
#include "transfer/scattered_cases.hpp"

namespace seam::test::transfers::scattered_opencl {

TEST_CASE("blocks of any length cross the link", "[indexed]") {
  blocks_of_any_length_cross_the_link<cl_buffer_rig<>>();
}

TEST_CASE("many short blocks go by a kernel", "[indexed]") {
  const cl_buffer_rig<> rig;
  const auto cache = counting_buffer(64 * 64, rig.policy);
  std::vector<int> store(cache.size());
  const std::vector<int> pages = some_blocks(32, 64, 1);
  const route_info taken = route_of(indexed(cache, pages, 64), indexed(store, pages, 64));
  CHECK(taken.route == copy_route::staged);
  CHECK(taken.means == copy_means::kernel);
}

}  // namespace seam::test::transfers::scattered_opencl
