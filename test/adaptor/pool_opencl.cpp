#include "adaptor/guest_cases.hpp"
#include "support/opencl_rig.hpp"
#include "support/testing.hpp"

namespace seam::test::pool_opencl_tests {

using over_buffers = adapted<cl_buffer_rig<>, pool>;

const bool registered[] = {
    conformance_suite<over_buffers>("pool_cl_buffer", "[pool]"),
    conformance_suite<adapted<cl_svm_rig<64>, pool>>("pool_cl_svm", "[pool]")};

TEST_CASE("a pooled block's next owner follows the work of a second queue", "[pool]") {
  const over_buffers rig;
  const opencl_queue second;
  const stall queue{second.hold(), stall::briefly};
  {
    auto data = counting_buffer(100, rig.policy);
    auto loan = lend(data, read_write);
    loan.also_on(second.queue);
    second.add(loan, loan, 1);
  }
  const auto next = counting_buffer(100, rig.policy);
  CHECK_FALSE(queue.stalled());
  CHECK(contents(next) == counting(100));
  CHECK(rig.policy.stats().upstream_allocations == 1);
}

TEST_CASE("a pooled vector may be shorter than the allocation it reuses", "[pool]") {
  over_buffers rig;
  for (const std::size_t count : {4096U, 3000U, 4096U}) {
    auto data = counting_vector(count, rig.policy);
    add_to(rig, data, 1);
    CHECK(contents(data) == counting(count, 1));
  }
  CHECK(rig.policy.stats().upstream_allocations == 1);
}

TEST_CASE("a fine SVM pool that is reserved to its limit serves both sides", "[pool]") {
  a_full_reserve_serves_both_sides<cl_svm_rig<64, fine>>();
}

}  // namespace seam::test::pool_opencl_tests
