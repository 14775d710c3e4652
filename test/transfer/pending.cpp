// What a pending copy costs, and what all the pending types have in common.
#include <chrono>
#include <span>
#include <string>
#include <vector>

#include "support/testing.hpp"
#include "support/worker_rig.hpp"
#include "transfer/memory_source.hpp"
#include "transfer/thread_count.hpp"

namespace seam::test::transfers::pending {

using namespace std::chrono_literals;

TEST_CASE("a long chain of pending copies holds no threads", "[pending]") {
  memory_source source{counting(16, 7)};
  buffer<int, host> a{16, host{}};
  buffer<int, host> b{16, host{}};
  std::vector<pending_copy> chain;
  stall held{source.hold()};
  chain.push_back(copy_async(source, a));
  source.wait_until_entered();
  const auto extend = [&](int round_trips) {
    for (int trip = 0; trip < round_trips; ++trip) {
      chain.push_back(copy_async(a, b));
      chain.push_back(copy_async(b, a));
    }
  };
  extend(50);
  const auto threads = thread_count();
  extend(5000);
  CHECK(thread_count() <= threads);
  CHECK(held.stalled());
  held.end();
  wait_all(chain);
  CHECK(contents(b) == counting(16, 7));
}

TEST_CASE("every pending type has valid, ready, wait and wait_for", "[pending]") {
  worker_rig<> rig;
  auto data = counting_buffer(64, rig.policy);
  memory_source source{counting(64, 7)};
  memory_source target{std::vector<int>(64)};
  std::vector<int> output(64);
  const tiling<1> tiles{64, 64};
  scratchpad in{source, tiles, 1, host{}, thread_engine{}};
  scratchpad out{target, tiles, 1, host{}, thread_engine{}};
  auto blank = out.pull(0, overwrite).get();
  seam::fill(lend(blank, overwrite), 9);

  stall reads{source.hold()};
  stall writes{target.hold()};
  stall queue{rig.hold()};
  add_to(rig, data, 1);
  std::vector<pending_copy> copies;
  copies.push_back(copy_async(data, output));
  auto map = data.map_async(read_only);
  auto pull = in.pull(0);
  auto push = out.push(std::move(blank));
  const auto for_each_pending = [&](auto check) {
    check(copies.front());
    check(map);
    check(pull);
    check(push);
  };
  for_each_pending([](auto& each) {
    CHECK(each.valid());
    CHECK_FALSE(each.ready());
    CHECK_FALSE(each.wait_for(1ms));
  });
  for (stall* const each : {&reads, &writes, &queue}) each->end();
  for_each_pending([](auto& each) {
    CHECK(each.wait_for(20s));
    CHECK(each.ready());
  });
  wait_all(copies, map, pull, push);
  CHECK(output == counting(64, 1));
  CHECK(contents(map.get()) == counting(64, 1));
  CHECK(target.values() == std::vector<int>(64, 9));
  CHECK_FALSE(pending_copy{}.valid());
}

TEST_CASE("wait_all throws the first failure, and reports each other one", "[pending]") {
  memory_source broken{counting(16), true};
  std::vector<int> first(16);
  std::vector<int> relayed(16);
  std::vector<int> second(16);
  const reported_errors reported;
  const auto fails = copy_async(broken, first);
  const auto fails_with_it = copy_async(first, relayed);
  CHECK_THROWS_AS(wait_all(fails, fails_with_it), error);
  CHECK(reported_errors::take().empty());

  CHECK_THROWS_AS(wait_all(copy_async(broken, first), copy_async(broken, second)), error);
  CHECK(reported_errors::take().find("an injected failure") != std::string::npos);
}

TEST_CASE("tracked counts a copy that needs no driver", "[pending]") {
  const tracked policy{host{}};
  buffer<int, tracked<host>> data{16, policy};
  memory_source source{counting(16)};
  seam::copy(source, data);
  seam::copy(source, data);
  copy_async(data, source).wait();
  CHECK(policy.stats().bytes_to_device == 2 * data.size() * sizeof(int));
  CHECK(policy.stats().bytes_to_host == data.size() * sizeof(int));
}

}  // namespace seam::test::transfers::pending
