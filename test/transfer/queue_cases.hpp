#pragma once

// Asynchronous copies on a device that has a queue and a staging engine.
#include <cstddef>
#include <optional>
#include <vector>

#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/testing.hpp"
#include "transfer/place.hpp"
#include "transfer/thread_count.hpp"

namespace seam::test::transfers {

using Catch::Matchers::Equals;

/// 2 MiB of `int`, which are staged.
inline constexpr std::size_t staged_count = std::size_t{1} << 19U;

template <class Rig>
void a_copy_through_a_loan_allocates_nothing() {
  adapted<Rig, tracked> rig;
  const std::vector<int> input = counting(staged_count);
  std::vector<int> output(staged_count);
  buffer<int, tracked<policy_t<Rig>>> data{staged_count, rig.policy};
  const auto loan = lend(data, read_write);
  auto upload = copy_async(input, loan);
  auto download = copy_async(loan, output);
  wait_all(upload, download);
  CHECK(rig.policy.stats().allocations == 1);
  CHECK_THAT(difference(output, input), Equals(""));
}

template <class Rig>
void maps_that_wait_hold_no_threads() {
  const auto maps = static_cast<std::size_t>(2 * too_many_threads());
  Rig rig;
  auto data = counting_buffer(maps, rig.policy);
  std::vector<pending_map<const int>> pending;
  pending.reserve(maps);
  add_to(rig, data, 0);
  rig.policy.finish();
  stall queue{rig.hold()};
  add_to(rig, data, 1);
  const std::ptrdiff_t threads = thread_count();
  for (std::size_t i = 0; i < maps; ++i) {
    pending.push_back(data.map_async(read_only, i, 1));
  }
  CHECK(thread_count() - threads < too_many_threads());
  CHECK(queue.stalled());
  queue.end();
  std::vector<int> got;
  got.reserve(maps);
  for (auto& each : pending) got.push_back(each.get()[0]);
  CHECK(got == counting(maps, 1));
}

/// A kernel is stuck on one buffer, and an upload into that buffer waits for it.
template <class Rig>
struct upload_behind_kernel {
  upload_behind_kernel() {
    // A driver may wait for the device at the first launch of a kernel, or to pin memory.
    seam::copy(input, busy);
    seam::copy(input, idle);
    add_to(rig, busy, 0);
    rig.policy.finish();
    queue.emplace(rig.hold());
    add_to(rig, busy, 1);
    upload = copy_async(input, busy);
  }

  Rig rig;
  std::vector<int> input = counting(staged_count);
  buffer<int, policy_t<Rig>> busy{staged_count, rig.policy};
  buffer<int, policy_t<Rig>> idle{staged_count, rig.policy};
  pending_copy upload;
  std::optional<stall> queue;
};

template <class Rig>
void a_loan_behind_an_upload_does_not_wait() {
  upload_behind_kernel<Rig> stuck;
  add_to(stuck.rig, stuck.busy, 2);
  CHECK(stuck.queue.value().stalled());
  stuck.queue.reset();
  CHECK_THAT(difference(contents(stuck.busy), counting(staged_count, 2)), Equals(""));
}

template <class Rig>
void a_copy_behind_a_kernel_holds_up_no_other() {
  const std::vector<int> other = counting(staged_count, 5);
  upload_behind_kernel<Rig> stuck;
  copy_async(other, stuck.idle).wait();
  CHECK_FALSE(stuck.upload.ready());
  CHECK(stuck.queue.value().stalled());
  stuck.queue.reset();
  CHECK_THAT(difference(contents(stuck.idle), other), Equals(""));
}

}  // namespace seam::test::transfers
