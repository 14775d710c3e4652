// A forked child has its parent's objects, and none of its threads.
#include "support/child_process.hpp"
#include "support/testing.hpp"
#include "support/worker_rig.hpp"

#include <cstdlib>
#include <future>
#include <stop_token>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

namespace seam::test::fork_test {

bool has_forked = false;

/// LeakSanitizer asks this at exit. A forked child frees nothing that it inherited, on purpose.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int __lsan_is_turned_off() { return has_forked ? 1 : 0; }

/// Forks. The child gets true, and a few seconds to live; the parent exits if the child fails.
bool in_fork() {
  has_forked = true;
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    return true;
  }
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) std::_Exit(1);
  return false;
}

/// Its reads last until the test says so.
struct slow_source {
  using element_type = int;
  static std::size_t size() { return 64; }
  void read(const strided_box& /*box*/, std::byte* /*first*/) const { over.wait(); }
  std::shared_future<void> over;
};

TEST_CASE("a child destroys what it inherited without waiting or reporting", "[fork]") {
  const child_outcome outcome = in_child([] {
    std::promise<void> go;
    slow_source source{go.get_future().share()};
    scratchpad busy{source, tiling<1>{64, 16}, 2, host{}};
    const auto pending = busy.pull(0);
    auto array = counting(64);
    scratchpad idle{array, tiling<1>{64, 16}, 2, checked{host{}}};
    auto edited = idle.pull_now(0);
    edited.map(read_write)[0] = 1;
    // The example's driver waits for its own tasks as it ends, which a child must not.
    const auto& rig = *new worker_rig<>;
    auto values = counting_vector(4, rig.policy);
    const auto loan = lend(values, read_write);
    const auto resume = rig.hold();
    if (in_fork()) return;
    resume();
    go.set_value();
    idle.drop(std::move(edited));
  });
  CHECK(outcome.status + outcome.signal == 0);
  CHECK(outcome.errors.empty());
}

TEST_CASE("a child may wait only for the copies and maps that were over at the fork", "[fork]") {
  const child_outcome outcome = in_child([] {
    const auto& rig = *new worker_rig<>;
    auto data = counting_buffer(4, rig.policy);
    std::vector<int> early(4);
    std::vector<int> late(4);
    const pending_copy over = copy_async(data, early);
    while (!over.ready()) std::this_thread::yield();
    const auto resume = rig.hold();
    static_cast<void>(lend(data, read_write));
    const pending_copy copying = copy_async(data, late);
    auto mapping = data.map_async(read_only);
    if (!in_fork()) return resume();
    over.wait();
    const auto is_refused = [](auto& pending) {
      try {
        if (pending.ready()) pending.wait();
      } catch (const unsupported&) {
        return true;
      }
      return false;
    };
    std::_Exit(early == counting(4) && is_refused(copying) && is_refused(mapping) ? 0 : 1);
  });
  CHECK(outcome.status + outcome.signal == 0);
}

TEST_CASE("a child is refused the use of an inherited device", "[fork]") {
  const child_outcome outcome = in_child([] {
    const auto& rig = *new worker_rig<>;
    auto data = counting_buffer(4, rig.policy);
    std::vector<int> values(4);
    if (!in_fork()) return;
    const auto expect_refusal = [](auto use) {
      try {
        use();
      } catch (const unsupported&) {
        return;
      }
      std::_Exit(1);
    };
    expect_refusal([&] { static_cast<void>(data.map(read_only)); });
    expect_refusal([&] { static_cast<void>(lend(data, read_only)); });
    expect_refusal([&] { seam::copy(data, values); });
    expect_refusal([&] { static_cast<void>(rig.policy.allocate(64)); });
  });
  CHECK(outcome.status + outcome.signal == 0);
}

TEST_CASE("a child may use the host's memory, and an idle pad", "[fork]") {
  const child_outcome outcome = in_child([] {
    const pool<host> pooled{host{}};
    auto array = counting(64);
    scratchpad pad{array, tiling<1>{64, 16}, 2, pooled, inline_engine{}};
    if (!in_fork()) return;
    const std::size_t before = pooled.stats().bytes_in_use;
    pooled.deallocate(pooled.allocate(1000));
    auto tile = pad.pull_now(1);
    tile.map(read_write)[0] = -1;
    pad.push_now(std::move(tile));
    if (array[16] != -1 || pooled.stats().bytes_in_use != before) std::_Exit(1);
  });
  CHECK(outcome.status + outcome.signal == 0);
}

TEST_CASE("a child may copy although another thread was telling a pad of a write", "[fork]") {
  const child_outcome outcome = in_child([] {
    auto array = counting(64);
    const scratchpad pad{array, tiling<1>{64, 16}, 2, host{}, inline_engine{}};
    const buffer theirs{from_range, array, host{}};
    const buffer ours{from_range, array, host{}};
    seam::copy(ours, array);
    const std::jthread copier{[&](const std::stop_token& stop) {
      while (!stop.stop_requested()) seam::copy(theirs, array);
    }};
    for (int round = 0; round < 200; ++round) {
      if (!in_fork()) continue;
      seam::copy(ours, array);
      std::_Exit(0);
    }
  });
  CHECK(outcome.status + outcome.signal == 0);
}

}  // namespace seam::test::fork_test
