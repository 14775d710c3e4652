#pragma once

#include <catch2/catch_test_macros.hpp>

#include <chrono>
#include <cstddef>
#include <optional>

#include <seam/channel/channel.hpp>

#include "kernels.hpp"

namespace seam::test::channels {

using namespace std::chrono_literals;

/// Limits that only a failing test reaches.
inline constexpr channel_options patient{.kernel_timeout = 20s, .host_timeout = 20s};

/// Message number `id`, with `added` added to every byte.
template <class Message>
Message numbered(std::size_t id, std::size_t added = 0) {
  Message made{};
  for (std::size_t i = 0; i < sizeof made; ++i) {
    made.bytes[i] = static_cast<unsigned char>((id >> i % 3 * 8) + i * 7 + added);
  }
  return made;
}

/// A rig has a `policy`, `launch(end, plan)`, which starts a kernel on it, and
/// `wait_for_kernels()`.
template <class Message = small, class Rig>
auto open(Rig& rig, std::size_t depth, std::optional<plan> what,
          const channel_options& options = patient) {
  channel<Message, Message, decltype(rig.policy)> line{rig.policy, depth, options};
  if (what) rig.launch(line.device_end(), *what);
  return line;
}

/// Has `count` messages echoed, `window` at a time, and returns how many came back right.
template <class Channel>
std::size_t echoed(Channel& line, std::size_t count, std::size_t window = 1) {
  using message_type = typename Channel::request_type;
  std::size_t right = 0;
  for (std::size_t sent = 0, received = 0; received < count; ++received) {
    while (sent < count && sent - received < window) line.send(numbered<message_type>(sent++));
    right += line.receive() == numbered<message_type>(received, 1) ? 1U : 0U;
  }
  return right;
}

/// The `channel_error` that `call` throws, if any.
template <class Call>
std::optional<channel_failure> failure_of(Call call) {
  try {
    static_cast<void>(call());
  } catch (const channel_error& thrown) {
    return thrown.failure();
  }
  return std::nullopt;
}

}  // namespace seam::test::channels
