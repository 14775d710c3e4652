#include <catch2/catch_template_test_macros.hpp>

#include "support/opencl_rig.hpp"
#include "support/testing.hpp"

#include <optional>
#include <utility>

namespace seam::test::cl_queue_tests {

TEMPLATE_TEST_CASE("a loan extends to a second queue", "[cl_queue]", cl_buffer_rig<>,
                   cl_svm_rig<64>) {
  const TestType rig;
  const opencl_queue second;
  auto data = counting_buffer(256, rig.policy);
  {
    const stall first_queue{rig.hold(), stall::briefly};
    seam::fill(data, 1);
    auto loan = lend(data, read_write);
    loan.also_on(second.queue);
    second.add(loan, loan, 1);
  }
  CHECK(contents(data) == std::vector<int>(256, 2));

  std::optional source{counting_buffer(256, rig.policy)};
  const stall second_queue{second.hold(), stall::briefly};
  {
    auto from = lend(*source, read_only);
    auto to = lend(data, overwrite);
    from.also_on(second.queue);
    to.also_on(second.queue);
    second.add(to, from, 3);
  }
  source.reset();
  CHECK(contents(data) == counting(256, 3));
}

TEMPLATE_TEST_CASE("copies and fills keep their turn among all of a loan's queues", "[cl_queue]",
                   cl_buffer_rig<>, cl_svm_rig<64>) {
  const TestType rig;
  const opencl_queue second;
  auto data = counting_buffer(256, rig.policy);
  auto first = lend(data, read_write);
  const auto one = first.slice(5, 1);
  first.also_on(second.queue);
  auto loan = std::move(first);
  std::vector<int> seen(1);
  {
    const stall second_queue{second.hold(), stall::briefly};
    second.add(loan, loan, 1);
    seam::copy(one, seen);
    CHECK(seen[0] == 6);
  }
  const stall first_queue{rig.hold(), stall::briefly};
  seam::fill(loan, 7);
  second.add(loan, loan, 1);
  loan.give_back();
  CHECK(contents(data) == std::vector<int>(256, 8));
}

TEMPLATE_TEST_CASE("try_map does not wait for an unmap that is behind other work", "[cl_queue]",
                   cl_buffer_rig<>, cl_svm_rig<64>) {
  const TestType rig;
  auto data = counting_buffer(256, rig.policy);
  add_to(rig, data, 1);
  add_to(rig, data, 1);  // This loan gets no fence, so the next guard uses the policy's queue.
  auto mapped = data.map(read_write);
  count_into(mapped, 7);
  stall queue{rig.hold()};
  mapped.unmap();
  CHECK_FALSE(std::as_const(data).try_map(read_only).has_value());
  CHECK(queue.stalled());

  queue.end();
  rig.policy.finish();
  const auto ready = std::as_const(data).try_map(read_only);
  REQUIRE(ready.has_value());
  CHECK(contents(*ready) == counting(256, 7));
}

TEST_CASE("a loan waits for an event", "[cl_queue]") {
  const cl_buffer_rig<> rig;
  const opencl_queue second;
  auto data = counting_vector(256, rig.policy);
  const stall second_queue{second.hold(), stall::briefly};
  {
    auto loan = lend(data, read_write);
    rig.policy.finish();
    second.add(loan, loan, 4);
    cl::Event done;
    second.queue.enqueueMarkerWithWaitList(nullptr, &done);
    loan.depend_on(done);
  }
  CHECK(contents(data) == counting(256, 4));
}

TEST_CASE("on an out-of-order queue, another buffer's unmap keeps a loan's order", "[cl_queue]") {
  const cl_buffer_rig<CL_MEM_READ_WRITE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE> rig;
  auto data = counting_buffer(64, rig.policy);
  auto result = counting_buffer(64, rig.policy);
  auto other = counting_buffer(64, rig.policy);
  add_to(rig, result, 0);
  const stall queue{rig.hold(), stall::briefly * 5};
  seam::fill(data, 7);
  {
    const auto from = lend(data, read_only);
    const auto to = lend(result, overwrite);
    count_into(other);
    rig.add(to, from, 1);
  }
  CHECK(contents(result) == std::vector<int>(64, 8));
}

TEST_CASE("two contexts keep their memory apart, and it outlives their handles", "[cl_queue]") {
  const cl_buffer_rig<> home;
  std::optional<buffer<int, cl_buffer>> survivor;
  {
    const opencl_context elsewhere;
    const opencl_queue away{0, elsewhere};
    const cl_buffer policy{away.queue};
    auto here = counting_vector(10, home.policy);
    auto there = counting_vector(20, policy);
    here.swap(there);
    add_to(away, here, 1);
    CHECK(contents(here) == counting(20, 1));
    here = std::move(there);
    add_to(home, here, 2);
    CHECK(contents(here) == counting(10, 2));

    survivor = counting_buffer(10, policy);
    auto loan = lend(*survivor, read_write);
    CHECK_THROWS_AS(loan.also_on(home.queue), std::invalid_argument);
    CHECK_THROWS_AS(adopt<int>(loan.buffer(), home.policy), std::invalid_argument);
    away.add(loan, loan, 5);
  }
  buffer<int, cl_buffer> copied{10, home.policy};
  seam::copy(*survivor, copied);
  CHECK(contents(copied) == counting(10, 5));
}

}  // namespace seam::test::cl_queue_tests
