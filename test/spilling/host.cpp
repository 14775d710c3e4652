// `spilling` over policies that need no SDK, and among the other adaptors.
#include <array>
#include <thread>

#include "spilling/cases.hpp"
#include "support/host_rig.hpp"
#include "support/worker_rig.hpp"

namespace seam::test::spills::on_host {

const std::array registered{conformance_suite<crowded<worker_rig<>>>("spilling_worker")};

TEST_CASE("random use agrees with plain vectors", "[spilling]") {
  random_use_agrees_with_plain_vectors<worker_rig<>>();
}

TEST_CASE("spilling works over and under the other adaptors", "[spilling]") {
  host_rig rig;
  const spilling inner{checked{rig.policy}, {.budget = 2400}};
  const tracked outer{checked{pool{inner}}};
  CHECK_THAT(run_model(rig, outer, 4, 300, 50), Catch::Matchers::Equals(""));
  CHECK(inner.stats().bytes_out > 0);
  CHECK(outer.stats().bytes_to_device > 0);
  CHECK(outer.info().name == "tracked<checked<pool<spilling<checked<host>>>>>");
}

template <class B>
void write_through_a_stale_address(const B& policy) {
  const reported_errors reported;
  auto all = numbered_buffers(2, 100, policy);
  int* const stale = lend(all[0], read_write).data();
  lend(all[1], read_only).give_back();
  CHECK(stale[0] == -1);
  stale[3] = 1;
  check_same(contents(all[1]), counting(100, 100));
  lend(all[0], read_only).give_back();
  CHECK_THAT(reported_errors::take(), Catch::Matchers::ContainsSubstring("byte 12 of a buffer"));
}

TEST_CASE("under checked, an address that a spilled buffer has left is found", "[spilling]") {
  const spilling inner{checked{host{}}, {.budget = 780}};
  write_through_a_stale_address(inner);
  write_through_a_stale_address(checked{pool{inner}});
}

TEST_CASE("threads that each hold loans share one budget", "[spilling]") {
  worker_rig rig;
  // Each thread holds two buffers of up to 600 bytes at a time.
  const spilling policy{rig.policy, {.budget = 3 * 1200}};
  std::array<std::string, 3> wrong;
  std::vector<std::thread> threads;
  threads.reserve(wrong.size());
  for (unsigned i = 0; i < wrong.size(); ++i) {
    threads.emplace_back([&, i] { wrong[i] = run_model(rig, policy, 10 + i, 300, 50); });
  }
  for (std::thread& each : threads) each.join();
  CHECK(wrong == std::array<std::string, 3>{});
}

}  // namespace seam::test::spills::on_host
