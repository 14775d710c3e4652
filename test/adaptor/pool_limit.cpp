#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "adaptor/guest_cases.hpp"
#include "support/host_rig.hpp"
#include "support/testing.hpp"
#include "support/worker_rig.hpp"

#include <random>
#include <thread>

namespace seam::test::pool_limit_tests {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

struct whole_driver : worker_driver {
  static constexpr bool splittable = false;
};

TEMPLATE_TEST_CASE("a pool that is reserved to its limit serves both sides", "[pool]", host_rig,
                   worker_rig<>) {
  a_full_reserve_serves_both_sides<TestType>();
}

TEST_CASE("a container in a slab for buffers has one address where the policy does", "[pool]") {
  const pool<host> pooled{host{}, {.limit = mebibyte}};
  pooled.reserve(mebibyte, side::device);
  const auto data = counting_buffer(1, pooled);
  auto values = counting_vector(100, pooled);
  CHECK(lend(values, read_only).data() == values.data());
  CHECK(lend_all(pooled, read_only).size() == 2);
}

TEST_CASE("a small block does not keep the slab of a large one that was freed", "[pool]") {
  const std::size_t slabs = GENERATE(1U, 2U);
  const pool<host> pooled{host{}, {.limit = 4 * mebibyte}};
  std::vector<void*> large(slabs);
  for (void*& block : large) block = pooled.allocate(2 * mebibyte);
  for (void* const block : large) pooled.deallocate(block);
  const auto one = counting_vector(1, pooled);
  const buffer<std::byte, pool<host>> most{3 * mebibyte, pooled};
  CHECK(pooled.stats().bytes_held <= 4 * mebibyte);
}

TEMPLATE_TEST_CASE("the idle blocks of other threads make room", "[pool]", worker_rig<>,
                   worker_rig<whole_driver>) {
  const TestType rig;
  const pool pooled{rig.policy, {.limit = mebibyte}};
  std::jthread{[&] {
    std::vector<void*> blocks(1024);
    for (void*& block : blocks) block = pooled.allocate(1024);
    for (void* const block : blocks) pooled.deallocate(block);
  }}.join();
  REQUIRE(pooled.stats().bytes_held == mebibyte);
  CHECK(contents(counting_buffer(mebibyte / 4, pooled)) == counting(mebibyte / 4));
}

TEST_CASE("blocks of any side and alignment share one reserve without overlap", "[pool]") {
  const pool<host> pooled{host{}, {.limit = 4 * mebibyte}};
  pooled.reserve(4 * mebibyte, GENERATE(side::host, side::device));
  const auto first = counting_buffer(1, pooled);
  const auto second = counting_vector(1, pooled);
  const std::size_t purchases = pooled.stats().upstream_allocations;
  std::minstd_rand random{1};
  std::array<std::span<unsigned char>, 32> live{};
  std::size_t wrong = 0;
  for (std::size_t step = 0; step < 2000; ++step) {
    const auto i = static_cast<unsigned char>(random() % live.size());
    wrong += live[i].size() - static_cast<std::size_t>(std::ranges::count(live[i], i));
    if (!live[i].empty()) pooled.deallocate(live[i].data());
    const std::size_t bytes = 1 + random() % 10000;
    const std::size_t alignment = std::size_t{1} << random() % 14;
    live[i] = {static_cast<unsigned char*>(pooled.allocate(bytes, alignment)), bytes};
    wrong += detail::address_of(live[i].data()) % alignment;
    std::ranges::fill(live[i], i);
  }
  CHECK(wrong == 0);
  CHECK(pooled.stats().bytes_held <= 4 * mebibyte);
  CHECK(pooled.stats().upstream_allocations <= purchases + 64);
  for (const auto& block : live) pooled.deallocate(block.data());
}

}  // namespace seam::test::pool_limit_tests
