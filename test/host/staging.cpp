// The parts of staging that need no device.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include <seam/host/detail/route_trials.hpp>
#include <seam/host/detail/staging_crew.hpp>
#include <seam/host/detail/staging_pace.hpp>
#include <seam/host/detail/staging_plan.hpp>

namespace staging_tests {
using namespace seam::detail;
using namespace std::chrono_literals;

constexpr std::size_t mebibyte = std::size_t{1} << 20;

TEST_CASE("the plan follows the CPUs, and leaves the caller one", "[staging]") {
  CHECK(staging_plan{{}, 1}.threads == 1);
  CHECK(staging_plan{{}, 2}.threads == 1);
  CHECK(staging_plan{{}, 2}.window == mebibyte);
  CHECK(staging_plan{{}, 16}.threads == 14);
  CHECK(staging_plan{{}, 16}.window == 4 * mebibyte);
  CHECK(staging_plan{{}, 256}.threads == staging_plan::most_derived_threads);
}

#if defined(__linux__)
TEST_CASE("the affinity mask limits the CPUs", "[staging]") {
  std::size_t seen = 0;
  std::thread{[&] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    if (sched_setaffinity(0, sizeof one, &one) == 0) seen = usable_cpus();
  }}.join();
  CHECK(seen == 1);
}

TEST_CASE("options override the environment, which overrides the machine", "[staging]") {
  setenv("SEAM_STAGING_THREADS", "5", 1);
  CHECK(staging_plan{{}, 2}.threads == 5);
  CHECK_FALSE(staging_plan{{}, 2}.paced);
  CHECK(staging_plan{{.threads = 3}, 2}.threads == 3);
  for (const char* wrong : {"many", "0", "-1", "4x", "99999999999999999999999"}) {
    setenv("SEAM_STAGING_THREADS", wrong, 1);
    CHECK_THROWS_WITH(staging_plan({}, 2), Catch::Matchers::ContainsSubstring("from 1 to 1024"));
  }
  unsetenv("SEAM_STAGING_THREADS");
  CHECK_THROWS_AS(staging_plan({.windows = 1}, 2), std::invalid_argument);
}
#endif

TEST_CASE("the pace asks for as many threads as fill the link", "[staging]") {
  staging_pace pace{14, true};
  const auto batch = [&](auto copying, auto crossing) {
    for (std::size_t i = 0; i < staging_pace::batch; ++i) pace.observe(mebibyte, copying, crossing);
    return pace.threads();
  };
  CHECK(pace.threads() == 14);
  CHECK(batch(90us, 100us) == 3);
  CHECK(batch(90us, 5000us) == 3);  // A slow kernel is not a slow link.
  CHECK(batch(9000us, 100us) == 14);
  CHECK(batch(1us, 100us) == 1);
}

TEST_CASE("trials keep the faster route of each size", "[staging]") {
  route_trials trials;
  const auto winner = [&](std::size_t bytes, double staged, double driver) {
    for (unsigned i = 0; i < 2 * route_trials::rounds; ++i) {
      const auto choice = trials.choose(bytes);
      REQUIRE(choice.trial);
      trials.report(bytes, choice.staged, i == 0 ? 100 : choice.staged ? staged : driver);
    }
    REQUIRE_FALSE(trials.choose(bytes).trial);
    return trials.choose(bytes).staged;
  };
  CHECK_FALSE(winner(route_trials::smallest, 2, 1));
  CHECK(winner(mebibyte, 1, 2));
  CHECK(trials.choose(1024 * mebibyte).staged);
  CHECK_FALSE(trials.choose(1024 * mebibyte).trial);
  CHECK_FALSE(winner(route_trials::largest, 2, 1));
  CHECK_FALSE(trials.choose(1024 * mebibyte).staged);
}

TEST_CASE("the crew polls while a copy is open, and sleeps afterwards", "[staging]") {
  std::atomic<long> steps{0};
  const staging_pace pace{3, false};
  staging_crew crew{
      [](void* count) noexcept { return ++*static_cast<std::atomic<long>*>(count) < 0; }, &steps,
      pace};
  crew.hire(3);
  const auto eventually = [](auto holds) {
    for (int tries = 0; tries < 6000; ++tries) {
      if (holds()) return true;
    }
    return false;
  };
  const auto steps_for_a_while = [&] {
    const long before = steps;
    std::this_thread::sleep_for(10ms);
    return steps != before;
  };
  crew.open();
  crew.rouse(3);
  for (int round = 0; round < 3; ++round) CHECK(eventually(steps_for_a_while));
  crew.close();
  CHECK(eventually([&] { return !steps_for_a_while() && !steps_for_a_while(); }));
}

}  // namespace staging_tests
