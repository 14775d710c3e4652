#pragma once

// What every policy's channel must do. The source that includes this has defined `rigs`, a tuple.
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <cstddef>

#include <seam/testing/detail/reported_errors.hpp>

#include "helpers.hpp"

namespace seam::test::channels {

/// Enough messages to take the counts past their wrap, and round the rings many times.
inline constexpr std::size_t past_the_wrap = 400;
static_assert(detail::first_count + past_the_wrap / 2 > detail::count_mask);

TEMPLATE_LIST_TEST_CASE("messages arrive whole and in order across the wrap", "[channel]", rigs) {
  TestType rig;
  const std::size_t depth = GENERATE(1U, 3U, 64U);
  const bool both_queues_full = GENERATE(false, true);
  auto line = open(rig, depth, GENERATE(plan::echo, plan::echo_batched));
  CHECK(echoed(line, past_the_wrap, both_queues_full ? 2 * depth : 1) == past_the_wrap);
}

TEMPLATE_LIST_TEST_CASE("a whole block receives and sends large messages", "[channel]", rigs) {
  TestType rig;
  auto line = open<large>(rig, 4, plan::echo);
  CHECK(echoed(line, past_the_wrap, 4) == past_the_wrap);
}

TEMPLATE_LIST_TEST_CASE("of many threads with one end, one serves", "[channel]", rigs) {
  TestType rig;
  auto line = open(rig, 8, plan::crowd_echoes);
  CHECK(echoed(line, past_the_wrap, 8) == past_the_wrap);
  CHECK_FALSE(line.receive_for(2ms));
}

TEMPLATE_LIST_TEST_CASE("a queue holds exactly its depth", "[channel]", rigs) {
  TestType rig;
  auto line = open(rig, 3, std::nullopt);
  for (std::size_t id = 0; id < 3; ++id) CHECK(line.try_send(numbered<small>(id)));
  CHECK_FALSE(line.try_send(numbered<small>(3)));
  CHECK_FALSE(line.try_receive());
  rig.launch(line.device_end(), plan::echo);
  for (std::size_t id = 0; id < 3; ++id) CHECK(line.receive_for(20s) == numbered<small>(id, 1));
  CHECK_FALSE(line.receive_for(2ms));
}

TEMPLATE_LIST_TEST_CASE("closing delivers what was sent and ends the loop", "[channel]", rigs) {
  TestType rig;
  auto line = open(rig, 2, plan::count);
  for (std::size_t id = 0; id < 150; ++id) line.send(numbered<small>(id));
  line.close();
  CHECK(line.is_closed());
  CHECK(failure_of([&] { line.send({}); }) == channel_failure::closed);
  CHECK(line.receive().bytes[0] == 150);
  CHECK(failure_of([&] { return line.receive(); }) == channel_failure::closed);
}

TEMPLATE_LIST_TEST_CASE("a reply without room after closing is reported", "[channel]", rigs) {
  TestType rig;
  auto line = open(rig, 2, plan::echo);
  for (std::size_t id = 0; id < 4; ++id) line.send(numbered<small>(id));
  line.close();
  rig.wait_for_kernels();
  for (std::size_t id = 0; id < 2; ++id) CHECK(line.receive() == numbered<small>(id, 1));
  CHECK(failure_of([&] { return line.receive(); }) == channel_failure::no_room);
}

TEMPLATE_LIST_TEST_CASE("the destructor ends a kernel that waits", "[channel]", rigs) {
  const testing::detail::reported_errors reported;
  TestType rig;
  // A kernel that missed the end would outlast the host's limit, which is reported.
  const channel_options options{.kernel_timeout = 25s, .host_timeout = 20s};
  {
    auto waits_for_room = open(rig, 2, plan::flood, options);
    for (unsigned char id = 0; id < 10; ++id) CHECK(waits_for_room.receive().bytes[0] == id);
  }
  {
    auto waits_for_request = open(rig, 2, plan::echo, options);
    CHECK(echoed(waits_for_request, 1) == 1);
  }
  CHECK(testing::detail::reported_errors::take().empty());
}

TEMPLATE_LIST_TEST_CASE("a kernel that returned is an exception", "[channel]", rigs) {
  TestType rig;
  auto line = open(rig, 4, plan::echo_once);
  line.send(numbered<small>(0));
  CHECK(line.receive() == numbered<small>(0, 1));
  SECTION("for a wait") {
    CHECK(failure_of([&] { return line.receive(); }) == channel_failure::returned);
  }
  SECTION("for a loop of tries") {
    const auto poll = [&] {
      const auto limit = std::chrono::steady_clock::now() + 20s;
      while (!line.try_receive() && std::chrono::steady_clock::now() < limit) continue;
    };
    CHECK(failure_of(poll) == channel_failure::returned);
  }
  CHECK(failure_of([&] { line.send({}); }) == channel_failure::returned);
}

TEMPLATE_LIST_TEST_CASE("a kernel that timed out is an exception", "[channel]", rigs) {
  TestType rig;
  const channel_options hasty{.kernel_timeout = 20ms, .host_timeout = 20s};
  SECTION("waiting for a request") {
    auto line = open(rig, 4, plan::echo, hasty);
    CHECK(failure_of([&] { return line.receive(); }) == channel_failure::no_request);
    CHECK(failure_of([&] { return line.try_send({}); }) == channel_failure::no_request);
  }
  SECTION("waiting for room, after the replies that it did send") {
    auto line = open(rig, 3, plan::flood, hasty);
    const auto send_until_it_fails = [&] {
      while (true) line.send({});
    };
    CHECK(failure_of(send_until_it_fails) == channel_failure::no_room);
    for (unsigned char id = 0; id < 3; ++id) CHECK(line.receive().bytes[0] == id);
    CHECK(failure_of([&] { return line.receive(); }) == channel_failure::no_room);
  }
}

TEMPLATE_LIST_TEST_CASE("a kernel that never started is an exception", "[channel]", rigs) {
  TestType rig;
  auto line = open(rig, 1, std::nullopt, {.host_timeout = 20ms});
  CHECK(failure_of([&] { return line.receive(); }) == channel_failure::never_started);
  [[maybe_unused]] const auto unused = line.device_end();
  CHECK(failure_of([&] { return line.receive(); }) == channel_failure::never_started);
  CHECK(failure_of([&] { return line.receive_for(20s); }) == channel_failure::never_started);
  line.send({});
  CHECK(failure_of([&] { line.send({}); }) == channel_failure::never_started);
}

}  // namespace seam::test::channels
