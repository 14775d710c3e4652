// The channel on `host`, where the kernel is a thread. This also runs under ThreadSanitizer.
#include <limits>
#include <stdexcept>
#include <thread>
#include <tuple>
#include <vector>

#include <seam/adaptor/pool.hpp>
#include <seam/host/host.hpp>

#include "helpers.hpp"

namespace seam::test::channels {

struct thread_rig {
  template <class End>
  void launch(const End& end, plan what) {
    for (int left = what == plan::crowd_echoes ? 3 : 1; left > 0; --left) {
      threads.emplace_back([own = end, what]() mutable { serve(own, what); });
    }
  }

  void wait_for_kernels() { threads.clear(); }

  host policy;
  std::vector<std::jthread> threads;
};

using rigs = std::tuple<thread_rig>;

}  // namespace seam::test::channels

#include "cases.hpp"
#include "loss_cases.hpp"

namespace seam::test::channels {

TEST_CASE("a channel refuses a depth or a time limit that makes no sense", "[channel]") {
  using line = channel<int, int, host>;
  const std::chrono::duration<double> not_a_time{std::numeric_limits<double>::quiet_NaN()};
  CHECK_THROWS_AS((line{host{}, 0}), std::invalid_argument);
  CHECK_THROWS_AS((line{host{}, line::max_depth + 1}), std::invalid_argument);
  CHECK_THROWS_AS((line{host{}, 1, {.kernel_timeout = 0s}}), std::invalid_argument);
  CHECK_THROWS_AS((line{host{}, 1, {.kernel_timeout = not_a_time}}), std::invalid_argument);
  CHECK_THROWS_AS((line{host{}, 1, {.host_timeout = -1s}}), std::invalid_argument);
  CHECK(line{host{}, line::max_depth}.depth() == line::max_depth);
}

TEST_CASE("a spinning host with no time limit gets its replies", "[channel]") {
  thread_rig rig;
  const auto never = std::chrono::hours::max();
  auto line = open(rig, 8, plan::echo, {never, never, channel_wait::spin});
  CHECK(echoed(line, 40, 8) == 40);
}

TEST_CASE("a slow kernel is an exception, and the channel stays usable", "[channel]") {
  channel<int, int, host> line{host{}, 1, {.host_timeout = 5ms}};
  auto end = line.device_end();
  line.send(1);
  int request = 0;
  REQUIRE(end.receive(request));
  CHECK(failure_of([&] { return line.receive(); }) == channel_failure::unresponsive);
  CHECK_FALSE(line.receive_for(20ms));
  CHECK(end.send(request + 1));
  CHECK(line.receive() == 2);
}

TEST_CASE("messages may be of any trivially copyable types", "[channel]") {
  struct alignas(256) strict {
    explicit strict(char given) : value{given} {}
    char value;
  };
  channel<char, strict, pool<host>> line{pool{host{}}, 2};
  auto end = line.device_end();
  for (char sent = 'a'; sent <= 'z'; ++sent) {
    char got = 0;
    line.send(sent);
    CHECK((end.receive(got) && end.send(strict{got})));
    CHECK(line.receive().value == sent);
  }
}

TEST_CASE("a message carries its sender's earlier writes with it", "[channel]") {
  std::vector<int> shared(1000);
  std::jthread kernel;
  channel<int*, int*, host> line{host{}, 4, patient};
  kernel = std::jthread{[end = line.device_end()]() mutable {
    for (int* place = nullptr; end.receive(place); end.send(place)) *place *= 2;
  }};
  int right = 0;
  for (int& place : shared) {
    place = 21;
    line.send(&place);
    right += *line.receive() == 42 ? 1 : 0;
  }
  CHECK(right == 1000);
}

TEST_CASE("a thread's end outlives its channel and its policy", "[channel]") {
  std::optional<channel<int, int, host>> line{std::in_place, host{}, 2};
  auto end = line->device_end();
  line->send(7);
  line.reset();
  int request = 0;
  CHECK((end.receive(request) && request == 7));
  CHECK_FALSE(end.receive(request));
}

TEST_CASE("requests are lost only when the thread has dropped its end too", "[channel]") {
  const testing::detail::reported_errors reported;
  std::optional<channel<int, int, host>> line{std::in_place, host{}, 4};
  std::optional end{line->device_end()};
  for (int request = 0; request < 3; ++request) line->send(request);
  line.reset();
  int request = 0;
  CHECK(end->receive(request));
  CHECK(testing::detail::reported_errors::take().empty());
  end.reset();
  check_told("2 requests");
}

TEST_CASE("a thread that drops its end unused never started", "[channel]") {
  channel<int, int, host> line{host{}, 1, {.host_timeout = std::chrono::hours::max()}};
  static_cast<void>(line.device_end());
  CHECK(failure_of([&] { return line.receive(); }) == channel_failure::never_started);
}

TEST_CASE("a second launch gets the whole time limit to start", "[channel]") {
  channel<int, int, host> line{host{}, 1, {.host_timeout = 200ms}};
  const auto unused = line.device_end();
  line.send(1);
  CHECK(failure_of([&] { return line.receive(); }) == channel_failure::never_started);
  auto end = line.device_end();
  std::this_thread::sleep_for(2ms);  // The host is then due to ask after the kernel.
  CHECK_FALSE(line.try_receive());
  int request = 0;
  CHECK((end.receive(request) && end.send(request + 1)));
  CHECK(line.receive() == 2);
}

TEST_CASE("a channel moves with its kernel running", "[channel]") {
  thread_rig rig;
  auto first = open(rig, 2, plan::echo);
  auto second = open(rig, 2, plan::echo);
  second = std::move(first);
  rig.threads[1].join();
  CHECK(echoed(second, 5) == 5);
  // NOLINTBEGIN(bugprone-use-after-move)
  CHECK(first.is_closed());
  CHECK_THROWS_AS(first.send({}), std::logic_error);
  // NOLINTEND(bugprone-use-after-move)
}

}  // namespace seam::test::channels
