// Asynchronous copies beside the user's OpenCL queue.
#include <vector>

#include <catch2/catch_template_test_macros.hpp>

#include "support/opencl_rig.hpp"
#include "transfer/memory_source.hpp"
#include "transfer/queue_cases.hpp"

namespace seam::test::transfers::opencl_cases {

TEST_CASE("a copy through a loan allocates nothing", "[queue]") {
  a_copy_through_a_loan_allocates_nothing<cl_buffer_rig<>>();
}

TEST_CASE("maps that wait for a kernel hold no threads", "[queue]") {
  maps_that_wait_hold_no_threads<cl_buffer_rig<>>();
}

TEST_CASE("a loan behind an upload does not wait", "[queue]") {
  a_loan_behind_an_upload_does_not_wait<cl_buffer_rig<>>();
}

TEMPLATE_TEST_CASE("lend_all follows a pending copy of a box", "[queue]", cl_svm_rig<>,
                   (adapted<cl_svm_rig<>, tracked>)) {
  const TestType rig;
  const place half{0, form::box, lent::no, {{64, 128}, {0, 0}, {64, 64}}};
  memory_source source{counting(half.size(), 7)};
  auto grid = counting_buffer(2 * half.size(), rig.policy);
  const stall held{source.hold(), stall::briefly};
  auto upload = copy_async(source, grid.slice(half.shape));
  // From here on the copy has any temporary memory that it needs, which must not be lent.
  source.wait_until_entered();
  {
    const auto all = lend_all(rig.policy, read_write);
    CHECK_FALSE(held.stalled());
  }
  upload.wait();
  std::vector<int> expected = counting(grid.size());
  half.scatter(source.values(), expected);
  CHECK_THAT(difference(contents(grid), expected), Equals(""));
}

}  // namespace seam::test::transfers::opencl_cases
