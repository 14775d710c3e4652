#pragma once

// Loans that a graph needs although they do not begin and end in the capturing function.
#include <cstddef>
#include <optional>
#include <thread>
#include <vector>

#include <seam/runtime/graph.hpp>

#include "support/testing.hpp"

namespace seam::test {

/// `step` adds 1 to `data`, which counts from `start`.
template <class Rig, class Graph, class Buffer>
void check_that_launches_lend(Rig& rig, Graph& step, Buffer& data, int start) {
  REQUIRE(contents(data) == counting(256, start));
  {
    const stall queue{rig.hold(), stall::briefly};
    step.launch();
    CHECK(contents(data) == counting(256, start + 1));
  }
  const auto mapped = data.map(read_only);
  CHECK_THROWS_AS(step.launch(), coherence_error);
}

template <class Rig>
void a_graph_takes_over_outer_loans() {
  Rig rig;
  Rig other;
  const reported_errors reported;
  const pool pooled{rig.policy};
  auto data = counting_buffer(256, pooled);
  add_to(rig, data, 0);
  std::optional loan{lend(data, read_write)};
  const auto increment = [&] { rig.add(*loan, *loan, 1); };

  auto first = capture(rig.policy, increment);
  first.launch();
  auto second = capture(rig.policy, [&] { increment(), loan.reset(); });
  check_that_launches_lend(rig, first, data, 1);
  check_that_launches_lend(rig, second, data, 2);
  loan.emplace(lend(data, read_write));
  CHECK_NOTHROW(first.launch());
  loan.reset();

  // A loan that ended before the capture is none of that graph's business.
  auto unrelated = capture(rig.policy, [] {});
  auto mapped = data.map(read_only);
  CHECK_NOTHROW(unrelated.launch());
  mapped.unmap();

  auto beside = counting_buffer(256, other.policy);
  auto extended = lend(beside, read_write);
  extended.also_on(rig.policy.queue());
  auto third = capture(rig.policy, [&] { rig.add(extended, extended, 1); });
  extended.give_back();
  check_that_launches_lend(rig, third, beside, 0);

  data = decltype(data){pooled};
  const auto bystander = counting_buffer(256, pooled);
  first.launch();
  rig.policy.finish();
  CHECK(contents(bystander) == counting(256));
  CHECK(reported_errors::take().empty());
}

template <class Rig>
void a_graph_needs_a_containers_loan_held() {
  Rig rig;
  auto values = counting_vector(256, rig.policy);
  add_to(rig, values, 0);
  auto loan = lend(values, read_write);
  auto step = capture(rig.policy, [&] { rig.add(loan, loan, 1); });
  step.launch();
  loan.give_back();
  CHECK(contents(values) == counting(256, 1));
  CHECK_THROWS_AS(step.launch(), unsupported);
}

template <class Rig>
void a_graph_never_reaches_a_slots_next_tile() {
  Rig rig;
  std::vector<int> array = counting(512);
  scratchpad pad{array, tiling<1>{512, 256}, 1, rig.policy};
  auto tile = pad.pull_now(0);
  CHECK_THROWS_AS(capture(rig.policy, [&] { static_cast<void>(lend(tile, read_write)); }),
                  unsupported);
  auto loan = lend(tile, read_write);
  auto step = capture(rig.policy, [&] { rig.add(loan, loan, 1); });
  step.launch();
  loan.give_back();
  pad.push_now(std::move(tile));
  CHECK(array == raised(counting(512), 0, 256, 1));
  CHECK_THROWS_AS(step.launch(), unsupported);
}

template <class Rig>
void a_graph_records_other_threads() {
  Rig rig;
  auto data = counting_buffer(256, rig.policy);
  add_to(rig, data, 0);
  auto step = capture(rig.policy, [&] {
    std::optional<device_span<int, policy_t<Rig>>> loan;
    std::thread{[&] { loan.emplace(lend(data, read_write)); }}.join();
    rig.add(*loan, *loan, 1);
  });
  check_that_launches_lend(rig, step, data, 0);
}

template <class Rig>
void a_graph_ends_during_a_capture() {
  Rig rig;
  const reported_errors reported;
  auto data = counting_buffer(256, rig.policy);
  add_to(rig, data, 0);
  std::optional old{capture(rig.policy, [&] {
    buffer<int, policy_t<Rig>> temporary{256, rig.policy};
    rig.add(lend(temporary, overwrite), lend(data, read_only), 10);
    seam::copy(temporary, data);
  })};
  const stall queue{rig.hold(), stall::briefly};
  old->launch();
  auto next = capture(rig.policy, [&] { old.reset(), add_to(rig, data, 1); });
  check_that_launches_lend(rig, next, data, 10);
  CHECK(reported_errors::take().empty());
}

template <class Rig>
void recorded_ranges_merge_only_where_they_overlap() {
  Rig rig;
  auto data = counting_buffer(256, rig.policy);
  auto step = capture(rig.policy, [&] {
    for (const std::size_t first : {40U, 10U, 100U, 25U}) {
      static_cast<void>(lend(data, read_only, first, 10));
    }
    static_cast<void>(lend(data, read_write, 15, 30));
  });
  const auto launches_beside = [&](auto access, std::size_t index) {
    const auto mapped = data.map(access, index, 1);
    try {
      return step.launch(), true;
    } catch (const coherence_error&) {
      return false;
    }
  };
  for (const std::size_t index : {9U, 50U, 99U, 110U}) CHECK(launches_beside(read_write, index));
  for (const std::size_t index : {10U, 49U, 100U}) CHECK_FALSE(launches_beside(read_write, index));
  CHECK_FALSE(launches_beside(read_only, 37));
  CHECK(launches_beside(read_only, 105));
}

template <class Rig>
void no_loan_escapes_a_graph() {
  a_graph_takes_over_outer_loans<Rig>();
  a_graph_needs_a_containers_loan_held<Rig>();
  a_graph_never_reaches_a_slots_next_tile<Rig>();
  a_graph_records_other_threads<Rig>();
  a_graph_ends_during_a_capture<Rig>();
  recorded_ranges_merge_only_where_they_overlap<Rig>();
}

}  // namespace seam::test
