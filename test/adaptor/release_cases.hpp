#pragma once

// Memory that is released during a capture, for every CUDA and HIP policy.
#include <cstddef>
#include <optional>
#include <vector>

#include <catch2/generators/catch_generators.hpp>

#include <seam/runtime/graph.hpp>

#include "support/testing.hpp"

namespace seam::test {

/// Calls `release` in the middle of a capture, which is `seam::capture` or else the user's own.
/// The graph must work, and the error handler must hear nothing.
template <class Rig, class Release>
void during_a_capture(Rig& rig, Release release) {
  using api = typename detail::root_driver_of<policy_t<Rig>>::api;
  const bool users_own = GENERATE(false, true);
  CAPTURE(users_own);
  const reported_errors reported;
  buffer<int, policy_t<Rig>> data{256, rig.policy};
  seam::fill(data, 0);
  const auto record = [&] {
    seam::fill(data.slice(0, 1), -1);
    release();
    seam::fill(data.slice(1, 1), -1);
  };
  if (users_own) {
    api::begin_capture(rig.policy.queue());
    record();
    const auto graph = api::end_capture(rig.policy.queue());
    api::launch(graph, rig.policy.queue());
    rig.policy.finish();
    api::destroy_graph(graph);
  } else {
    capture(rig.policy, record).launch();
  }
  CHECK(contents(data) == raised(std::vector<int>(256), 0, 2, -1));
  rig.policy.finish();
  CHECK(reported_errors::take().empty());
}

/// A buffer with work that no fence follows.
template <backend B>
buffer<int, B> busy_buffer(std::size_t count, const B& policy) {
  buffer<int, B> made{count, policy};
  seam::fill(made, 0);
  return made;
}

template <class Rig>
void a_pool_runs_short_in_a_capture() {
  constexpr std::size_t count = std::size_t{1} << 18U;
  Rig rig;
  const pool pooled{rig.policy, {.limit = 6 * count}};
  using ints = buffer<int, pool<policy_t<Rig>>>;
  busy_buffer(count, pooled);
  during_a_capture(rig, [&] {
    CHECK_THROWS_AS((ints{count + 1024, pooled}), out_of_memory);
    CHECK_THROWS_AS((ints{100 * count, pooled}), out_of_memory);
    CHECK_THROWS_AS(pooled.reserve(5 * count, side::host), out_of_memory);
    CHECK(pooled.trim() == 0);
    CHECK(ints{count, pooled}.size() == count);
  });
  CHECK(ints{count + 1024, pooled}.size() == count + 1024);
}

template <class Rig>
void trim_in_a_capture_leaves_what_is_busy() {
  Rig rig;
  const pool pooled{rig.policy};
  const checked watched{pooled};
  std::optional data{busy_buffer(100, pooled)};
  std::optional seen{busy_buffer(100, watched)};
  during_a_capture(rig, [&] {
    data.reset();
    seen.reset();
    CHECK(pooled.trim() == 0);
  });
  watched.finish();
  pooled.finish();
  CHECK(pooled.trim() != 0);
  CHECK(pooled.stats().bytes_held == 0);
}

template <class Rig>
void another_queue_allocates_beside_a_capture() {
  constexpr std::size_t count = std::size_t{1} << 18U;
  Rig rig;
  const Rig other;
  const pool pooled{rig.policy, {.limit = 16 * count}};
  const auto beside = pooled.on(other.policy.queue());
  std::optional data{busy_buffer(count, pooled)};
  during_a_capture(rig, [&] {
    data.reset();
    CHECK(bool{contents(counting_buffer(count, beside)) == counting(count)});
  });
}

/// `adapt(upstream)` makes a policy, which then ends during the capture with work pending.
template <class Rig, class Adapt>
void ends_in_a_capture(Adapt adapt) {
  Rig rig;
  const tracked counted{rig.policy};
  std::optional data{busy_buffer(100, adapt(counted))};
  during_a_capture(rig, [&] { data.reset(); });
  CHECK(counted.stats().allocations == 1);
  CHECK(counted.stats().bytes_in_use == 0);
}

template <class Rig>
void policies_end_in_a_capture() {
  SECTION("a pool") {
    ends_in_a_capture<Rig>([](const auto& from) { return pool{from}; });
  }
  SECTION("a pool's other queue") {
    ends_in_a_capture<Rig>([](const auto& from) { return pool{from}.on(from.queue()); });
  }
  SECTION("checked, over a pool") {
    ends_in_a_capture<Rig>([](const auto& from) { return checked{pool{from}}; });
  }
  SECTION("a policy on the same stream") {
    ends_in_a_capture<Rig>([](const auto& from) { return from.on(from.queue()); });
  }
}

template <class Rig>
void wrapped_memory_and_slots_end_in_a_capture() {
  Rig rig;
  using ints = buffer<int, policy_t<Rig>>;
  const auto second = rig.policy.on(rig.policy.queue());
  ints owner{100, second};
  const auto loan = lend(owner, read_write);
  std::optional wrapped{ints::wrap(loan.data(), 100, rig.policy)};
  std::vector<int> array = counting(256);
  std::optional pad{scratchpad{array, tiling<1>{256, 64}, 2, rig.policy}};
  {
    auto tile = pad->pull_now(0);
    const auto reading = lend(tile, read_only);
  }
  seam::fill(*wrapped, 7);
  during_a_capture(rig, [&] {
    wrapped.reset();
    pad.reset();
    slot_cache{rig.policy}.release();
  });
  CHECK(contents(ints::wrap(loan.data(), 100, rig.policy)) == std::vector<int>(100, 7));
}

template <class Rig>
void releases_in_a_capture() {
  SECTION("a shortage") { a_pool_runs_short_in_a_capture<Rig>(); }
  SECTION("trim") { trim_in_a_capture_leaves_what_is_busy<Rig>(); }
  SECTION("another queue") { another_queue_allocates_beside_a_capture<Rig>(); }
  SECTION("the end of a policy") { policies_end_in_a_capture<Rig>(); }
  SECTION("wrapped memory, and a pad") { wrapped_memory_and_slots_end_in_a_capture<Rig>(); }
}

}  // namespace seam::test
