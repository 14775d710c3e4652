#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <future>
#include <optional>
#include <random>
#include <span>
#include <thread>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <seam/testing/detail/sample_data.hpp>
#include <seam/testing/detail/stall.hpp>
#include <seam/testing/rig.hpp>

// A runtime that loads a kernel at its first launch may wait for the queue to do so, which is why
// these tests launch once before they stall it.
namespace seam::testing::detail {

template <class Rig>
void the_host_waits_for_loans() {
  Rig rig;
  auto data = counting_buffer(512, rig.policy);
  auto values = counting_vector(512, rig.policy);
  add_to(rig, data, 0);
  for (int round = 1; round <= 2; ++round) {
    const stall queue{rig.hold(), stall::briefly};
    for (int loan = 0; loan < round; ++loan) add_to(rig, data, 1);
    CHECK(contents(data) == counting(512, round == 1 ? 1 : 3));
  }
  {
    const stall queue{rig.hold(), stall::briefly};
    add_to(rig, values, 7);
    CHECK(contents(values) == counting(512, 7));
  }
  buffer<int, policy_t<Rig>> result{512, rig.policy};
  {
    const stall queue{rig.hold(), stall::briefly};
    rig.add(lend(result, overwrite), lend(data, read_only), 0);
    count_into(data, 1000);  // Must not overtake the kernel that reads it.
  }
  CHECK(contents(result) == counting(512, 3));
  const stall queue{rig.hold(), stall::briefly};
  seam::fill(result, 0);
  seam::copy(counting(512, 9), result);
  CHECK(contents(result) == counting(512, 9));
}

template <class Rig>
void a_map_passes_other_work() {
  Rig rig;
  auto done = counting_buffer(512, rig.policy);
  auto busy = counting_buffer(512, rig.policy);
  // Also lets a policy set up whatever a map needs, which may wait for the queue.
  add_to(rig, busy, 0);
  CHECK(contents(done) == contents(busy));
  for (const int loans : {1, 20}) {
    for (int loan = 0; loan < loans; ++loan) add_to(rig, done, 1);
    std::optional<stall> queue;
    if (loans == 1) queue.emplace(rig.hold());
    auto loan = lend(busy, read_write);
    if (loans != 1) queue.emplace(rig.hold());
    rig.add(loan, loan, 1);
    loan.give_back();

    CHECK(contents(done) == counting(512, loans));
    count_into(done);
    CHECK_FALSE(busy.try_map(read_only).has_value());
    CHECK(queue->stalled());
  }
  rig.policy.finish();
  const auto ready = busy.try_map(read_only);
  REQUIRE(ready.has_value());
  CHECK(contents(*ready) == counting(512, 2));
}

/// Calls `wait` on a second thread, where it blocks behind the stalled `queue`, and meanwhile reads
/// and writes `other`. If the waiting thread holds a lock that this needs, the stall runs into its
/// time limit. Ends the stall.
template <class Buffer, class Wait>
void use_during_a_wait(Buffer& other, stall& queue, Wait wait) {
  std::promise<void> started;
  auto waiter = std::async(std::launch::async, [&] {
    started.set_value();
    wait();
  });
  started.get_future().wait();
  // This gives the thread time to block. A slower thread can hide a fault, but cannot cause one.
  CHECK(waiter.wait_for(stall::briefly) == std::future_status::timeout);
  {
    auto mapped = other.map(read_write);
    for (int& value : mapped) ++value;
  }
  CHECK(queue.stalled());
  queue.end();
  waiter.get();
}

/// Nothing is allocated or freed during a stall, because a GPU's driver may wait for the device
/// then.
template <class Rig>
void a_wait_blocks_only_its_own_memory() {
  if constexpr (!has_queue<Rig>) {
    SKIP("the rig cannot stall its queue");
  } else {
    Rig rig;
    if constexpr (requires { rig.require_threads(); }) rig.require_threads();
    auto data = counting_buffer(512, rig.policy);
    auto values = counting_vector(512, rig.policy);
    auto other = counting_buffer(512, rig.policy);
    add_to(rig, data, 0);
    add_to(rig, values, 0);
    {
      // Lets the policy allocate whatever two maps at once need.
      const auto first = data.map(read_only);
      const auto second = other.map(read_write);
    }
    rig.policy.finish();
    {
      INFO("the other thread maps a buffer that a kernel is using");
      stall queue{rig.hold()};
      add_to(rig, data, 1);
      int seen = 0;
      use_during_a_wait(other, queue, [&] { seen = data.map(read_only)[0]; });
      CHECK(seen == 1);
    }
    rig.policy.finish();
    {
      INFO("the other thread ends a vector's loan");
      auto loan = lend(values, read_write);
      stall queue{rig.hold()};
      rig.add(loan, loan, 1);
      use_during_a_wait(other, queue, [&] { loan.give_back(); });
      CHECK(contents(values) == counting(512, 1));
    }
    add_to(rig, other, 1);
    CHECK(contents(other) == counting(512, 3));
  }
}

template <class Rig>
void a_free_comes_after_the_work() {
  Rig rig;
  auto result = counting_buffer(4096, rig.policy);
  add_to(rig, result, 1);
  std::optional source{counting_buffer(4096, rig.policy)};
  const stall queue{rig.hold(), stall::briefly};
  rig.add(lend(result, overwrite), lend(*source, read_only), 5);
  source.reset();
  buffer<int, policy_t<Rig>> successor{4096, rig.policy};
  count_into(successor, -100000);
  CHECK(contents(result) == counting(4096, 5));
}

/// Random guards, loans and copies on one buffer and one vector, against plain vectors.
template <class Rig>
bool agrees_with_a_model(Rig& rig, unsigned seed, int steps) {
  constexpr std::size_t size = 200;
  std::minstd_rand random{seed};
  auto data = counting_buffer(size, rig.policy);
  auto values = counting_vector(size, rig.policy);
  auto data_model = counting(size);
  auto values_model = counting(size);
  bool agrees = true;
  for (int step = 0; step < steps; ++step) {
    const std::size_t offset = random() % size;
    const std::size_t count = 1 + random() % (size - offset);
    const auto part = std::span{data_model}.subspan(offset, count);
    switch (random() % 6) {
      case 0:
        add_to(rig, data, step, offset, count);
        data_model = raised(data_model, offset, count, step);
        break;
      case 1: {
        auto mapped = data.map(overwrite, offset, count);
        count_into(mapped, step);
        count_into(part, step);
        break;
      }
      case 2:
        agrees = agrees && contents(data.map(read_only, offset, count)) == contents(part);
        break;
      case 3:
        rig.add(lend(values, overwrite, offset, count), lend(data, read_only, offset, count), 0);
        std::copy(part.begin(), part.end(), values_model.data() + offset);
        break;
      case 4:
        seam::copy(std::span{values}.first(count), data.slice(offset, count));
        std::copy_n(values_model.begin(), count, part.begin());
        break;
      default:
        seam::fill(data.slice(offset, count), step);
        std::fill(part.begin(), part.end(), step);
    }
  }
  return agrees && contents(data) == data_model && contents(values) == values_model;
}

template <class Rig>
void random_use_agrees_with_a_model() {
  Rig rig;
  CHECK(agrees_with_a_model(rig, 1, 200));
}

template <class Rig>
void threads_share_a_policy() {
  Rig rig;
  if constexpr (requires { rig.require_threads(); }) rig.require_threads();
  std::array<bool, 4> agrees{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(agrees.size());
    for (unsigned i = 0; i < agrees.size(); ++i) {
      threads.emplace_back([&, i] { agrees[i] = agrees_with_a_model(rig, 2 + i, 100); });
    }
  }
  CHECK(agrees == std::array{true, true, true, true});
}

}  // namespace seam::testing::detail
