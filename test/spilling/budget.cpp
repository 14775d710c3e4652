// What `spilling` moves, keeps and refuses.
#include <cstring>
#include <list>
#include <random>
#include <thread>
#include <vector>

#include <catch2/generators/catch_generators.hpp>

#include "spilling/cases.hpp"
#include "support/worker_rig.hpp"
#include "transfer/memory_source.hpp"

namespace seam::test::spills::budgets {

using Catch::Matchers::ContainsSubstring;
using device = tracked<policy_t<worker_rig<>>>;
using ints = buffer<int, spilling<device>>;

constexpr std::size_t count = 100;
constexpr std::size_t each = count * sizeof(int);

/// A budget of so many buffers, over a tracked device.
struct room_for {
  explicit room_for(std::size_t buffers) : policy{rig.policy, {.budget = buffers * each}} {}

  [[nodiscard]] std::size_t fetches() const { return policy.stats().bytes_in / each; }

  adapted<worker_rig<>, tracked> rig;
  spilling<device> policy;
};

TEST_CASE("while everything fits, nothing moves and the host keeps no copy", "[spilling]") {
  room_for room{4};
  auto all = numbered_buffers(4, count, room.policy);
  for (ints& data : all) add_to(room.rig, data, 1);
  check_same(contents(all[3]), counting(count, 301));
  const spilling_stats stats = room.policy.stats();
  CHECK(stats.resident_bytes == 4 * each);
  CHECK(stats.bytes_in + stats.bytes_out + stats.host_bytes + stats.spilled_bytes == 0);
}

TEST_CASE("only what is needed moves", "[spilling]") {
  room_for room{1};
  auto all = numbered_buffers(2, count, room.policy);
  const auto moved = [&] {
    return std::pair{room.fetches(), room.policy.stats().bytes_out / each};
  };
  using pair = std::pair<std::size_t, std::size_t>;
  lend(all[1], read_only).give_back();
  CHECK(moved() == pair{1, 1});
  lend(all[0], read_only).give_back();
  CHECK(moved() == pair{2, 1});  // An unchanged buffer is dropped.

  const usage_stats before = room.rig.policy.stats();
  all[1].map(read_write)[0] = -1;
  seam::fill(all[1].slice(1, 2), -2);
  std::vector<int> got(count);
  seam::copy(all[1], got);
  CHECK(got[0] + got[2] + got[3] == 100);
  CHECK(route_of(all[1], got).means == copy_means::cpu);
  CHECK(room.rig.policy.stats().bytes_to_device == before.bytes_to_device);
  CHECK(room.rig.policy.stats().bytes_to_host == before.bytes_to_host);

  lend(all[1], overwrite).give_back();
  CHECK(moved() == pair{2, 1});
  // The frame was the other buffer's, and nothing of that shows.
  check_same(contents(all[1]), std::vector<int>(count));
}

TEST_CASE("a cycle keeps most of the budget resident", "[spilling]") {
  room_for room{16};
  auto all = numbered_buffers(32, count, room.policy);
  const bool twice = GENERATE(false, true);
  std::size_t before = 0;
  for (int pass = 0; pass < 4; ++pass) {
    before = room.fetches();
    for (std::size_t i = 0; i < all.size(); ++i) {
      const auto layer = lend(all[i], read_only);
      if (twice) lend(all[(i + 1) % all.size()], read_only).give_back();
    }
  }
  CHECK(room.fetches() - before <= 19);  // The 16 that do not fit, and 3 for the passing room.
  CHECK(room.rig.policy.stats().allocations == 16);
}

TEST_CASE("buffers that are prefetched, or used in groups, are still there when needed",
          "[spilling]") {
  const spilling policy{host{}, {.budget = 32 * each}};
  const auto all = numbered_buffers(64, count, policy);
  const auto [ahead, group] =
      GENERATE(table<std::size_t, std::size_t>({{2, 1}, {6, 1}, {0, 4}, {0, 16}}));
  std::size_t before = 0;
  for (int pass = 0; pass < 8; ++pass) {
    if (pass == 3) before = policy.stats().bytes_in;
    for (std::size_t first = 0; first < all.size(); first += group) {
      prefetch(all[(first + ahead) % all.size()]);
      for (std::size_t i = 0; i < 3 * group; ++i)
        lend(all[first + i % group], read_only).give_back();
    }
  }
  CHECK(policy.stats().bytes_in - before < 5 * all.size() * each);
}

TEST_CASE("passing buffers of many sizes come to share their frames", "[spilling]") {
  room_for room{400};
  std::minstd_rand random{1};
  std::vector<ints> all;
  std::size_t total = 0;
  while (total < 800 * each) {
    seam::fill(all.emplace_back(count * (1 + random() % 25), room.policy), 1);
    total += all.back().size_bytes();
  }
  std::size_t allocations = 0;
  std::size_t fetches = 0;
  for (int pass = 0; pass < 5; ++pass) {
    allocations = room.rig.policy.stats().allocations;
    fetches = room.fetches();
    for (const ints& data : all) lend(data, read_only).give_back();
  }
  CHECK(room.rig.policy.stats().allocations - allocations <= 2);
  CHECK((room.fetches() - fetches) * each < total * 5 / 8);
  CHECK(room.rig.policy.stats().peak_bytes <= 400 * each);
}

TEST_CASE("skewed use moves no more than evicting the least recently used", "[spilling]") {
  const std::size_t room_size = GENERATE(16U, 128U);
  const spilling policy{host{}, {.budget = room_size * each}};
  const auto all = numbered_buffers(256, count, policy);
  std::vector<double> weights(all.size());
  for (std::size_t i = 0; i < weights.size(); ++i)
    weights[i * 97 % 256] = 1.0 / static_cast<double>(i + 1);
  std::discrete_distribution<std::size_t> zipf{weights.begin(), weights.end()};
  std::minstd_rand random{1};
  std::list<std::size_t> recent;
  std::size_t misses = 0;
  for (int step = 0; step < 6000; ++step) {
    const std::size_t i = zipf(random);
    lend(all[i], read_only).give_back();
    misses += recent.remove(i) == 0;
    recent.push_front(i);
    if (recent.size() > room_size) recent.pop_back();
  }
  CHECK(policy.stats().bytes_in <= misses * each);
}

TEST_CASE("loans that cannot fit together are refused, and change nothing", "[spilling]") {
  room_for room{2};
  auto all = numbered_buffers(3, count, room.policy);
  const auto loan = lend(all[0], read_only);
  auto mapped = all[1].map(read_only);
  const spilling_stats before = room.policy.stats();
  CHECK_THROWS_AS(lend(all[2], overwrite), out_of_memory);
  CHECK_THROWS_WITH(
      lend(all[2], read_only),
      ContainsSubstring("400 bytes do not fit in the budget of 800 beside buffers of 400, 400"));
  CHECK_FALSE(prefetch(all[2]));
  CHECK_THROWS_AS((ints{2 * count + 1, room.policy}), out_of_memory);
  CHECK(room.policy.stats().bytes_out == before.bytes_out);
  check_same(contents(all[2]), counting(count, 200));
  mapped.unmap();
  CHECK(prefetch(all[2]));
  add_to(room.rig, all[2], 1);
  CHECK(room.fetches() == 1);
  CHECK_THROWS_AS(spilling(host{}, {.budget = 0}), std::invalid_argument);
  CHECK_THROWS_AS(lend_all(room.policy, read_only), unsupported);
}

TEST_CASE("evict_all leaves the device only what is held", "[spilling]") {
  room_for room{3};
  auto all = numbered_buffers(3, count, room.policy);
  for (ints& data : all) add_to(room.rig, data, 1);
  auto loan = lend(all[0], read_only);
  room.policy.evict_all();
  CHECK(room.rig.policy.stats().bytes_in_use == each);
  loan.give_back();
  room.policy.evict_all();
  CHECK(room.rig.policy.stats().bytes_in_use == 0);
  CHECK(room.policy.stats().spilled_bytes == 3 * each);
  add_to(room.rig, all[2], 1);
  check_same(contents(all[2]), counting(count, 202));
}

TEST_CASE("buffers make room when the upstream refuses memory", "[spilling]") {
  worker_rig rig;
  const pool limited{rig.policy, {.limit = 1100, .exact = true}};
  const spilling policy{limited};
  auto all = numbered_buffers(5, 128, policy);
  for (auto& data : all) add_to(rig, data, 1);
  for (std::size_t i = 0; i < all.size(); ++i) {
    check_same(contents(all[i]), counting(128, static_cast<int>(100 * i + 1)));
  }
  const auto first = lend(all[0], read_only);
  const auto second = lend(all[1], read_only);
  CHECK_THROWS_AS(lend(all[2], read_only), out_of_memory);
}

TEST_CASE("containers and slots stay, and count against the budget", "[spilling]") {
  room_for room{3};
  auto all = numbered_buffers(3, count, room.policy);
  const auto values = counting_vector(count, room.policy);
  CHECK(room.policy.stats().resident_bytes == 2 * each);
  const tiling<1> tiles{{count}, {count}};
  scratchpad pad{tiled_array{all[0], tiles}, std::span{all}.subspan(1, 1)};
  room.policy.evict_all();
  CHECK(room.policy.stats().held_bytes == 2 * each);
  const auto tile = pad.pull(0).get();
  check_same(contents(tile.map(read_only)), counting(count));
  const auto loan = lend(all[2], read_only);
  CHECK_THROWS_WITH(lend(all[0], read_only), ContainsSubstring("400 bytes of containers"));
  CHECK(room.rig.policy.stats().peak_bytes <= 3 * each);
}

TEST_CASE("a failed copy is thrown once, and only by its own buffer", "[spilling]") {
  room_for room{2};
  auto all = numbered_buffers(4, count, room.policy);
  ints& target = all[GENERATE(0U, 3U)];
  transfers::memory_source broken{counting(count / 2), true};
  const pending_copy failed = copy_async(broken, target.slice(0, count / 2));
  for (int pass = 0; pass < 2; ++pass) {
    for (const std::size_t other : {1U, 2U}) add_to(room.rig, all[other], 1);
    room.policy.evict_all();
  }
  CHECK_THROWS_WITH(lend(target, read_only), "an injected failure");
  CHECK_NOTHROW(lend(target, read_only));
  CHECK_NOTHROW(failed.wait());
  room.policy.evict_all();
  CHECK(room.policy.stats().held_bytes == 0);
}

TEST_CASE("a source may use the policy while a loan waits for its buffer's room", "[spilling]") {
  room_for room{1};
  auto all = numbered_buffers(3, count, room.policy);
  struct reads_buffer {
    using element_type = int;
    [[nodiscard]] static std::size_t size() { return count; }
    void read(const strided_box& box, std::byte* first) const {
      std::this_thread::sleep_for(stall::briefly);  // It gives the loan time to begin waiting.
      const auto mapped = from.map(read_only);
      std::memcpy(first, mapped.data(), box.row_bytes);
    }
    const ints& from;
  };
  const pending_copy load = copy_async(reads_buffer{all[2]}, all[0]);
  GENERATE(true, false) ? add_to(room.rig, all[1], 1) : room.policy.evict_all();
  check_same(contents(all[0]), counting(count, 200));
}

/// Its next download fails.
struct failing_driver : worker_driver {
  void read(memory& from, std::size_t offset, std::span<std::byte> into, bool idle) {
    if (fails.exchange(false)) throw error{"an injected failure"};
    worker_driver::read(from, offset, into, idle);
  }
  std::atomic<bool> fails{false};
};

TEST_CASE("a write-back that fails loses nothing", "[spilling]") {
  worker_rig<failing_driver> rig;
  const spilling policy{rig.policy, {.budget = each}};
  auto all = numbered_buffers(2, count, policy);
  rig.policy.driver().fails = true;
  if (GENERATE(true, false)) {
    CHECK_THROWS_WITH(add_to(rig, all[1], 1), "an injected failure");
  } else {
    CHECK_THROWS_WITH(policy.evict_all(), "an injected failure");
  }
  add_to(rig, all[1], 1);
  check_same(contents(all[0]), counting(count));
  check_same(contents(all[1]), counting(count, 101));
}

}  // namespace seam::test::spills::budgets
