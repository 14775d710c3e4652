#pragma once

// No request that `send` accepted, and no reply, is lost in silence. The source that includes this
// has defined `rigs`, a tuple.
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <cstddef>
#include <string>

#include <seam/testing/detail/reported_errors.hpp>

#include "helpers.hpp"

namespace seam::test::channels {

/// Checks that the handler got one message, and that it has this count.
inline void check_told(const std::string& count) {
  const std::string told = testing::detail::reported_errors::take();
  CHECK_THAT(told, Catch::Matchers::ContainsSubstring("never took " + count));
  CHECK(std::ranges::count(told, '\n') == 1);
}

template <class Channel>
void send_numbered(Channel& line, std::size_t count) {
  for (std::size_t id = 0; id < count; ++id) line.send(numbered<small>(id));
}

template <class Channel>
channel_error error_of_receive(Channel& line) {
  try {
    while (true) static_cast<void>(line.receive());
  } catch (const channel_error& thrown) {
    return thrown;
  }
}

TEMPLATE_LIST_TEST_CASE("requests that a kernel left behind are told", "[channel]", rigs) {
  const testing::detail::reported_errors reported;
  TestType rig;
  {
    auto line = open(rig, 8, plan::take_two);
    send_numbered(line, 2);
    rig.wait_for_kernels();
    send_numbered(line, 5);
  }
  check_told("5 requests");
}

TEMPLATE_LIST_TEST_CASE("a kernel that takes all and says nothing has lost none", "[channel]",
                        rigs) {
  const testing::detail::reported_errors reported;
  TestType rig;
  {
    auto line = open(rig, 8, plan::take_two);
    send_numbered(line, 2);
  }
  rig.wait_for_kernels();
  CHECK(testing::detail::reported_errors::take().empty());
}

TEMPLATE_LIST_TEST_CASE("a loss that was thrown is not told again", "[channel]", rigs) {
  const testing::detail::reported_errors reported;
  TestType rig;
  {
    auto line = open(rig, 8, std::nullopt);
    send_numbered(line, 5);
    rig.launch(line.device_end(), plan::take_two);
    if (GENERATE(false, true)) line.close();
    const channel_error thrown = error_of_receive(line);
    CHECK(thrown.failure() == channel_failure::returned);
    CHECK(thrown.lost_requests() == 3);
  }
  rig.wait_for_kernels();
  CHECK(testing::detail::reported_errors::take().empty());
}

TEMPLATE_LIST_TEST_CASE("requests behind a dropped reply are told", "[channel]", rigs) {
  const testing::detail::reported_errors reported;
  TestType rig;
  {
    auto line = open(rig, 2, plan::echo);
    send_numbered(line, 4);  // The third is taken, and its reply finds no room.
  }
  rig.wait_for_kernels();
  check_told("1 request ");
}

TEMPLATE_LIST_TEST_CASE("requests for a kernel that never started are counted once", "[channel]",
                        rigs) {
  const testing::detail::reported_errors reported;
  TestType rig;
  {
    auto line = open(rig, 8, std::nullopt);
    send_numbered(line, 2);
    CHECK(error_of_receive(line).lost_requests() == 2);
    send_numbered(line, 3);
  }
  check_told("3 requests");
}

TEMPLATE_LIST_TEST_CASE("batched replies arrive though the kernel returned", "[channel]", rigs) {
  TestType rig;
  auto line = open(rig, 4, std::nullopt);
  send_numbered(line, 2);
  rig.launch(line.device_end(), plan::batch_two);
  for (std::size_t id = 0; id < 2; ++id) CHECK(line.receive() == numbered<small>(id, 1));
  const channel_error thrown = error_of_receive(line);
  CHECK(thrown.failure() == channel_failure::returned);
  CHECK(thrown.lost_requests() == 0);
}

}  // namespace seam::test::channels
