#pragma once

// Kernels that name no stream, under the loans of a policy that has made its own.
#include <tuple>
#include <vector>

#include <seam/runtime/graph.hpp>

#include "support/testing.hpp"

namespace seam::test {

/// `unnamed` is the stream that such a kernel goes to.
template <class Rig, class Stream>
void loans_cover_the_default_stream(Rig& rig, Stream unnamed) {
  const auto add = [&](const auto& loan, int amount) { Rig::add_on(unnamed, loan, loan, amount); };
  const auto late = [&] { return stall{Rig::hold_on(unnamed), stall::briefly}; };
  const pool pooled{rig.policy};
  auto data = counting_buffer(256, pooled);
  auto values = counting_vector(256, rig.policy);
  add_to(rig, data, 0);  // A kernel's first launch may wait for every stream.

  // Enough rounds for the buffer to stop taking fences, so that its maps wait for the stream.
  for (int round = 1; round <= 10; ++round) {
    const stall held = late();
    add(lend(data, read_write), 1);
    REQUIRE(contents(data) == counting(256, round));
  }
  {
    const stall held = late();
    add(lend(values, read_write), 2);
    CHECK(contents(values) == counting(256, 2));
  }
  {
    const stall held{rig.hold(), stall::briefly};
    seam::fill(data, 5);
    add(lend(data, read_write), 1);
    CHECK(contents(data) == std::vector<int>(256, 6));
  }
  const std::vector<int> uploaded = counting(256);
  std::vector<int> seen(256);
  auto upload = copy_async(uploaded, data);
  auto loan = lend(data, read_write);
  {
    const stall held = late();
    add(loan, 3);
    seam::copy(loan, seen);
    CHECK(seen == counting(256, 3));
  }
  {
    const stall held{rig.hold(), stall::briefly};
    seam::fill(loan, 0);
    add(loan, 4);
  }
  const stall held = late();
  add(loan, 4);
  loan.give_back();
  rig.policy.finish();
  CHECK_FALSE(held.stalled());
  CHECK(contents(data) == std::vector<int>(256, 8));
}

template <class Rig, class Stream>
void tiles_cover_the_default_stream(Rig& rig, Stream unnamed) {
  std::vector<int> array = counting(4096);
  const stall held{Rig::hold_on(unnamed), stall::briefly};
  for_each_tile(rig.policy, std::tuple{tile_update{array, tiling<1>{array.size(), 256}}},
                [&](auto& tile) {
                  const auto loan = lend(tile, read_write);
                  Rig::add_on(unnamed, loan, loan, 1);
                });
  CHECK(array == counting(4096, 1));
}

/// The stand-in for a channel is the token that it holds, and for its kernel, a stall.
template <class Rig, class Stream>
void the_default_stream_passes_a_channel(Rig& rig, Stream unnamed) {
  Rig other;
  auto data = counting_buffer(256, rig.policy);
  auto beside = counting_buffer(256, other.policy);
  add_to(rig, data, 0);
  const Stream before = rig.policy.queue();
  auto channel = detail::root_driver(rig.policy).host_resident_kernel();
  const Stream during = rig.policy.queue();
  loans_cover_the_default_stream(rig, unnamed);
  {
    const stall kernel{rig.hold()};
    {
      const auto loan = lend(beside, read_write);
      Rig::add_on(unnamed, loan, loan, 1);
    }
    CHECK(contents(beside) == counting(256, 1));
    CHECK(kernel.stalled());
  }
  channel.reset();
  CHECK(rig.policy.queue() == before);
  // A stream that the user has kept from either time is still the policy's.
  const stall held{Rig::hold_on(during), stall::briefly};
  {
    const auto loan = lend(data, read_write);
    Rig::add_on(during, loan, loan, 1);
  }
  CHECK(contents(data) == counting(256, 1));
}

/// No graph can hold work on the legacy stream.
template <class Rig, class Stream>
void a_capture_fails_on_the_legacy_stream(Rig& rig, Stream legacy) {
  auto data = counting_buffer(256, rig.policy);
  add_to(rig, data, 0);
  const auto ignoring_the_status = [&] {
    const auto loan = lend(data, read_write);
    CHECK_THROWS(Rig::add_on(legacy, loan, loan, 1));
  };
  CHECK_THROWS_AS(capture(rig.policy, ignoring_the_status), error);
  add_to(rig, data, 2);
  CHECK(contents(data) == counting(256, 2));
}

template <class Rig, class Stream>
void a_capture_records_the_per_thread_stream(Rig& rig, Stream unnamed) {
  auto data = counting_buffer(256, rig.policy);
  auto outer = counting_buffer(256, rig.policy);
  add_to(rig, data, 0);
  auto step = [&] {
    const auto held = lend(outer, read_write);
    return capture(rig.policy, [&] {
      Rig::add_on(unnamed, held, held, 10);
      const auto loan = lend(data, read_write);
      Rig::add_on(unnamed, loan, loan, 1);
    });
  }();
  CHECK(contents(outer) == counting(256));
  step.launch();
  step.launch();
  CHECK(contents(data) == counting(256, 2));
  CHECK(contents(outer) == counting(256, 20));
}

template <class Rig, class Stream>
void the_default_stream_is_covered(Stream unnamed) {
  Rig rig;
  loans_cover_the_default_stream(rig, unnamed);
  tiles_cover_the_default_stream(rig, unnamed);
  the_default_stream_passes_a_channel(rig, unnamed);
}

}  // namespace seam::test
