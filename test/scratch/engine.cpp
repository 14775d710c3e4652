#include "custom_engine/queue_engine.hpp"
#include "scratch/engine_conformance.hpp"
#include "scratch/pad_model.hpp"
#include "support/worker_rig.hpp"

#include <seam/seam.hpp>

#include <catch2/catch_template_test_macros.hpp>

namespace engine_tests {
using namespace seam;

TEMPLATE_TEST_CASE("CPU engines conform", "[engine]", inline_engine, thread_engine,
                   examples::queue_engine) {
  test::check_engine(host{}, TestType{});
}

TEMPLATE_TEST_CASE("CPU engines follow the model", "[engine]", inline_engine, thread_engine,
                   examples::queue_engine) {
  test::check_pad_model(host{}, TestType{}, 12);
}

TEST_CASE("CPU engines serve a device that works late, in memory of its own", "[engine]") {
  const test::worker_rig<> rig;
  test::check_engine(rig.policy, thread_engine{}, 50);
  SECTION("the model") { test::check_pad_model(rig.policy, default_engine(rig.policy), 2); }
}

TEST_CASE("a slot is reused only after the work of its loans", "[engine]") {
  const test::worker_rig<> rig;
  auto array = test::counting(8);
  scratchpad pad{array, tiling<1>{8, 4}, 1, rig.policy, thread_engine{1}};
  buffer<int, decltype(test::worker_rig<>::policy)> seen{4, rig.policy};
  auto first = pad.pull_now(0);
  const auto resume = rig.hold();
  rig.add(lend(seen, overwrite), lend(first, read_only), 100);
  pad.drop(std::move(first));
  auto second = pad.pull(1);
  CHECK(!second.wait_for(std::chrono::milliseconds{5}));
  resume();
  CHECK(test::first_of(second.get()) == 4);
  CHECK(seen.map(read_only).front() == 100);
}

TEST_CASE("a thread_engine copies small tiles that nobody waits for", "[engine]") {
  CHECK_THROWS_AS(thread_engine{0}, std::invalid_argument);
  auto array = test::counting(400);
  scratchpad pad{array, tiling<1>{400, 4}, 1, host{}, thread_engine{1}};
  for (int index = 0; index < 100; ++index) {
    auto pending = pad.pull(index);
    if (index % 2 == 0) REQUIRE(pending.wait_for(std::chrono::minutes{2}));
    REQUIRE(test::first_of(pending.get()) == 4 * index);
  }
}

}  // namespace engine_tests
