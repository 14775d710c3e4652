#pragma once

// `indexed` and `copy_batch` on a policy that has a queue.
#include <algorithm>
#include <cstddef>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/testing.hpp"
#include "transfer/place.hpp"

namespace seam::test::transfers {

/// `count` different numbers below `blocks`, of which some follow each other.
inline std::vector<int> some_blocks(std::size_t count, std::size_t blocks, unsigned seed) {
  std::vector<int> all = counting(blocks);
  std::shuffle(all.begin() + static_cast<std::ptrdiff_t>(count / 4), all.end(), std::mt19937{seed});
  all.resize(count);
  return all;
}

/// `to` after `from`'s blocks have been copied to its own.
inline std::vector<int> moved_blocks(const std::vector<int>& from, const std::vector<int>& from_ids,
                                     std::vector<int> to, const std::vector<int>& to_ids,
                                     std::size_t length) {
  for (std::size_t i = 0; i < to_ids.size(); ++i) {
    std::copy_n(&from[static_cast<std::size_t>(from_ids[i]) * length], length,
                &to[static_cast<std::size_t>(to_ids[i]) * length]);
  }
  return to;
}

inline void check_same(const std::vector<int>& got, const std::vector<int>& expected) {
  CHECK_THAT(difference(got, expected), Catch::Matchers::Equals(""));
}

/// Both sides are indexed, in both directions. `store` holds `blocks * length` elements.
template <backend B, host_range Host>
void check_round_trip(const B& policy, Host& store, std::size_t blocks, std::size_t length) {
  const std::span<int> host{store};  // As a parameter, nvcc 13.0 misspells this type for g++ 13.
  const std::vector<int> on_host = some_blocks(blocks * 3 / 4, blocks, 1);
  const std::vector<int> on_device = some_blocks(on_host.size(), blocks, 2);
  count_into(host, 1 << 24);
  const std::vector<int> before = contents(host);
  auto cache = counting_buffer(host.size(), policy);
  seam::copy(indexed(host, on_host, length), indexed(cache, on_device, length));
  const auto cached = moved_blocks(before, on_host, counting(host.size()), on_device, length);
  check_same(contents(cache), cached);

  const std::vector<int> others = some_blocks(on_host.size(), blocks, 3);
  copy_async(indexed(cache, others, length), indexed(host, on_device, length)).wait();
  check_same(contents(host), moved_blocks(cached, others, before, on_device, length));
}

/// The blocks' lengths put the ends of the ring's windows inside them.
template <class Rig>
void blocks_of_any_length_cross_the_link() {
  const Rig rig;
  const auto [blocks, length] = GENERATE(
      table<std::size_t, std::size_t>({{5000, 1}, {3, 7}, {1500, 64}, {700, 751}, {12, 140'001}}));
  CAPTURE(blocks, length);
  std::vector<int> host(blocks * length);
  check_round_trip(rig.policy, host, blocks, length);
}

template <class Rig>
void pages_swap_beside_a_kernel() {
  constexpr std::size_t pages = 64;
  constexpr std::size_t length = 512;
  std::vector<int> live(pages / 2);
  std::vector<int> idle(pages / 2);
  std::generate(live.begin(), live.end(), [n = -2]() mutable { return n += 2; });
  std::generate(idle.begin(), idle.end(), [n = -1]() mutable { return n += 2; });
  const std::vector<int> incoming = counting(idle.size() * length, 1 << 24);
  std::vector<int> outgoing(incoming.size());
  Rig rig;
  auto cache = counting_buffer(pages * length, rig.policy);
  // A driver may wait for the device to load a kernel, or to pin memory.
  seam::copy(indexed(cache, idle, length), outgoing);
  seam::copy(outgoing, indexed(cache, idle, length));
  rig.policy.finish();

  auto loan = lend(indexed(cache, live, length), read_write);
  stall kernel{rig.hold()};
  const bool still_lent = GENERATE(true, false);
  if (!still_lent) loan.give_back();
  auto out = copy_async(indexed(cache, idle, length), outgoing);
  auto in = copy_async(incoming, indexed(cache, idle, length));
  wait_all(out, in);
  CHECK(kernel.stalled());

  std::vector<int> read(2 * length);
  const auto one_of_each = indexed(cache, std::vector{1, 4}, length);
  pending_copy behind;
  if (still_lent) {
    CHECK_THROWS_AS(copy_async(one_of_each, read), coherence_error);
  } else {
    behind = copy_async(one_of_each, read);
    CHECK_FALSE(behind.wait_for(stall::briefly));
  }
  kernel.end();
  behind.wait();
  loan.give_back();
  const std::vector<int> all = counting(cache.size());
  const std::vector<int> in_order = counting(idle.size());
  check_same(outgoing, moved_blocks(all, idle, outgoing, in_order, length));
  check_same(contents(cache), moved_blocks(incoming, in_order, all, idle, length));
}

template <class Rig>
void a_batch_does_not_wait_for_the_device() {
  Rig rig;
  auto busy = counting_buffer(1000, rig.policy);
  auto idle = counting_buffer(3000, rig.policy);
  std::vector<int> from_busy(busy.size());
  std::vector<int> from_idle(idle.size());
  copy_batch batch;
  batch.add(busy, from_busy);
  batch.add(idle, from_idle);
  seam::copy(batch);
  add_to(rig, busy, 0);
  rig.policy.finish();

  stall kernel{rig.hold()};
  add_to(rig, busy, 5);
  const pending_copy all = copy_async(batch);
  CHECK_FALSE(all.wait_for(stall::briefly));
  CHECK(kernel.stalled());
  kernel.end();
  all.wait();
  check_same(from_busy, counting(busy.size(), 5));
  check_same(from_idle, counting(idle.size()));
}

}  // namespace seam::test::transfers
