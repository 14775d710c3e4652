// The parts of staging that need no device.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include <seam/transfer/detail/prefaulter.hpp>
#include <seam/transfer/detail/staging_crew.hpp>
#include <seam/transfer/detail/staging_plan.hpp>
#include <seam/transfer/detail/worker_pool.hpp>

#if defined(__linux__)
#include <sys/wait.h>
#include <unistd.h>
#endif

namespace staging_tests {
using namespace seam::detail;
using namespace std::chrono_literals;

constexpr std::size_t mebibyte = std::size_t{1} << 20;

TEST_CASE("the plan follows the CPUs, and leaves the caller one", "[staging]") {
  CHECK(staging_plan{{}, 1}.threads == 1);
  CHECK(staging_plan{{}, 2}.threads == 1);
  CHECK(staging_plan{{}, 2}.window_of(true) == 4 * mebibyte);
  CHECK(staging_plan{{}, 2}.window_of(false) == 2 * mebibyte);
  CHECK(staging_plan{{.window = 4096}, 2}.window_of(false) == 4096);
  CHECK(staging_plan{{}, 8}.windows == 8);
  CHECK(staging_plan{{}, 1}.copiers == 1);
  CHECK(staging_plan{{}, 16}.threads == 15);
  CHECK(staging_plan{{}, 16}.copiers == 16);
  CHECK(staging_plan{{}, 16}.window == 4 * mebibyte);
  CHECK(staging_plan{{}, 256}.threads == staging_plan::most_derived_threads);
}

TEST_CASE("a window is shared out in pieces, and a file's are longer", "[staging]") {
  const auto piece = [](std::size_t cpus, std::size_t part_bytes, bool of_file) {
    return staging_plan{{}, cpus}.piece_of(part_bytes, of_file);
  };
  CHECK(piece(4, 4 * mebibyte, false) == mebibyte);
  CHECK(piece(4, 4 * mebibyte, true) == 2 * mebibyte);
  CHECK(piece(1, 4 * mebibyte, true) == 4 * mebibyte);
  CHECK(piece(24, 4 * mebibyte, false) == mebibyte / 2);
  CHECK(piece(4, 0, false) == staging_plan::smallest_piece);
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
  CHECK(staging_plan{{}, 2}.copiers == 6);
  CHECK(staging_plan{{.threads = 3}, 2}.threads == 3);
  for (const char* wrong : {"many", "0", "-1", "4x", "99999999999999999999999"}) {
    setenv("SEAM_STAGING_THREADS", wrong, 1);
    CHECK_THROWS_WITH(staging_plan({}, 2), Catch::Matchers::ContainsSubstring("from 1 to 1024"));
  }
  unsetenv("SEAM_STAGING_THREADS");
  CHECK_THROWS_AS(staging_plan({.windows = 1}, 2), std::invalid_argument);
}
#endif

TEST_CASE("engines share their workers, unless the user chose how many", "[staging]") {
  const auto shared = staging_crew::of(staging_plan{{}, 4});
  CHECK(staging_crew::of(staging_plan{{.windows = 2}, 4}) == shared);
  CHECK(staging_crew::of(staging_plan{{.threads = 3}, 4}) != shared);
#if defined(__linux__)
  const pid_t child = fork();
  if (child == 0) _exit(staging_crew::of(staging_plan{{}, 4}) != shared ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
#endif
}

TEST_CASE("an engine leaves only when no worker is inside it", "[staging]") {
  struct slow_engine {
    bool step() noexcept {
      inside = true;
      inside.notify_all();
      std::this_thread::sleep_for(20ms);
      inside = false;
      return true;
    }
    std::atomic<bool> inside{false};
  } engine;
  staging_crew crew{2};
  staging_crew::seat& seat = crew.join(engine);
  ++seat.transfers;
  crew.workers().start(1);
  crew.workers().wake(1);
  engine.inside.wait(false);
  crew.leave(seat);
  CHECK_FALSE(engine.inside);
  // Its unfinished transfer keeps nobody awake, and is not left to the seat's next engine.
  CHECK(&crew.join(engine) == &seat);
  CHECK_FALSE(crew.busy());
}

struct counted_work {
  static constexpr std::chrono::microseconds spin{200};
  static constexpr std::chrono::microseconds shortest_nap{25};

  bool step() noexcept { return ++steps < 0; }
  [[nodiscard]] bool busy() const noexcept { return outstanding; }
  [[nodiscard]] std::size_t thread_limit() const noexcept { return limit; }

  std::size_t limit;
  std::atomic<long> steps{0};
  std::atomic<bool> outstanding{true};
};

TEST_CASE("workers poll while work is outstanding, and sleep afterwards", "[staging]") {
  counted_work work{GENERATE(std::size_t{1}, std::size_t{4})};
  worker_pool workers{work};
  workers.start(3);
  const auto eventually = [](auto holds) {
    for (int tries = 0; tries < 6000; ++tries) {
      if (holds()) return true;
    }
    return false;
  };
  const auto steps_for_a_while = [&] {
    const long before = work.steps;
    std::this_thread::sleep_for(10ms);
    return work.steps != before;
  };

  workers.wake(3);
  for (int round = 0; round < 3; ++round) CHECK(eventually(steps_for_a_while));
  work.outstanding = false;
  CHECK(eventually([&] { return !steps_for_a_while() && !steps_for_a_while(); }));
}

#if defined(__linux__)
TEST_CASE("untouched pages are faulted in ahead of a sequence of writes", "[staging]") {
  constexpr std::size_t size = 64 * mebibyte;
  const std::span array{map_anonymous(size, page_access::all), size};
  if (!commit_pages(array.data(), 1) || is_untouched(array.data()))
    SKIP("Linux is older than 5.14");
  array[3 * mebibyte / 2 + 8192] = std::byte{7};
  prefaulter ahead;
  const auto write = [&](std::size_t offset) {
    ahead.expect(array, array.subspan(offset, 8 * mebibyte));
    while (ahead.step()) {
    }
  };

  write(0);
  CHECK_FALSE(is_untouched(&array[8 * mebibyte - 1]));
  CHECK(is_untouched(&array[12 * mebibyte]));
  write(8 * mebibyte);
  CHECK_FALSE(is_untouched(&array[40 * mebibyte]));
  CHECK(is_untouched(&array[60 * mebibyte]));
  CHECK(array[3 * mebibyte / 2 + 8192] == std::byte{7});
  unmap_pages(array.data(), size);
}
#endif

}  // namespace staging_tests
