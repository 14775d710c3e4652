#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <stdexcept>
#include <thread>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <seam/testing/detail/sample_data.hpp>
#include <seam/testing/detail/stall.hpp>
#include <seam/testing/rig.hpp>

namespace seam::testing::detail {

template <class Rig>
void later_guards_follow_async_copies() {
  Rig rig;
  for (const std::size_t count : {4U, 300000U}) {
    const std::vector<int> input = counting(count);
    std::vector<int> early(count);
    std::vector<int> late(count);
    buffer<int, policy_t<Rig>> first{from_range, std::vector<int>(count, -1), rig.policy};
    buffer<int, policy_t<Rig>> second{count, rig.policy};
    buffer<int, host> elsewhere{count, host{}};
    std::vector<pending_copy> copies;
    copies.push_back(copy_async(input, first));
    add_to(rig, first, 1);
    copies.push_back(copy_async(first, early));
    add_to(rig, first, 1);  // Must not overtake the download.
    copies.push_back(copy_async(first, second));
    copies.push_back(copy_async(second, elsewhere));
    copies.push_back(copy_async(counting(count, 7), second));  // A temporary lasts long enough.
    copies.push_back(copy_async(second, late));
    copies.push_back(copy_async(elsewhere, first));
    CHECK(bool{contents(first) == counting(count, 2)});
    for (pending_copy& each : copies) each.wait();
    CHECK(copies.back().ready());
    CHECK(bool{early == counting(count, 1)});
    CHECK(bool{late == counting(count, 7)});

    auto values = counting_vector(count, rig.policy);
    const pending_copy into_vector = copy_async(second, values);
    add_to(rig, values, 1);
    CHECK(bool{contents(values) == counting(count, 8)});

    auto loan = lend(first, read_write);
    CHECK_THROWS_AS(copy_async(input, first), coherence_error);
    const pending_copy into_loan = copy_async(input, loan);
    rig.add(loan, loan, 3);
    pending_copy from_loan = copy_async(loan, late);
    rig.add(loan, loan, 1);
    loan.give_back();
    from_loan.wait();
    CHECK(bool{late == counting(count, 3)});
    late.pop_back();
    CHECK_THROWS_AS(copy_async(late, first), std::invalid_argument);
  }
}

template <class Rig>
void async_copies_outlive_both_sides() {
  constexpr std::size_t count = 300000;
  std::vector<int> result(count);
  Rig rig;
  pending_copy down;
  pending_map<const int> later;
  {
    buffer<int, policy_t<Rig>> data{count, rig.policy};
    pending_copy up;
    {
      const auto values = counting_vector(count, rig.policy);
      up = copy_async(values, data);
    }
    down = copy_async(data, result);
    later = data.map_async(read_only, 5, 2);
  }
  down.wait();
  CHECK(bool{result == counting(count)});
  CHECK(contents(later.get()) == counting(2, 5));
  CHECK_THROWS_AS(later.get(), std::invalid_argument);
}

/// Nothing is allocated or freed during the stall, because a GPU's driver may wait for the device
/// then. The first round does what allocating there is.
template <class Rig>
void async_calls_pass_a_stalled_queue() {
  constexpr std::size_t count = 300000;
  Rig rig;
  if constexpr (requires { rig.require_threads(); }) rig.require_threads();
  auto source = counting_buffer(count, rig.policy);
  auto target = counting_buffer(count, rig.policy);
  auto third = counting_buffer(count, rig.policy);
  const std::vector<int> input = counting(count, 9);
  std::vector<int> output(count);
  for (const int round : {1, 2}) {
    std::optional<stall> queue;
    if (round == 2) queue.emplace(rig.hold());
    add_to(rig, source, 1);
    add_to(rig, target, 1);
    pending_copy down = copy_async(source, output);
    pending_copy up = copy_async(input, target);
    pending_map<const int> later = target.map_async(read_only);
    pending_copy across = copy_async(source, third);
    CHECK_THROWS_AS(lend(target, read_write), coherence_error);
    if (queue) {
      CHECK_FALSE((down.ready() || up.ready() || later.ready() || across.ready()));
      CHECK(queue->stalled());
      queue->end();
    }
    while (!down.ready() || !later.ready()) std::this_thread::yield();
    CHECK(bool{output == counting(count, round)});
    CHECK(bool{contents(later.get()) == input});
    CHECK(bool{contents(third) == counting(count, round)});
  }
}

}  // namespace seam::testing::detail
