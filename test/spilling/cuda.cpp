// Built twice: against the stand-in, and by nvcc for a GPU.
#include <catch2/generators/catch_generators.hpp>

#include "spilling/cases.hpp"
#include "support/cuda_rig.hpp"

namespace seam::test::spills::on_cuda {

constexpr std::size_t count = 1 << 15;
constexpr std::size_t each = count * sizeof(int);
using device = tracked<cuda_device>;
using ints = buffer<int, spilling<device>>;

struct room_for_three {
  adapted<cuda_device_rig, tracked> rig;
  spilling<device> policy{rig.policy, {.budget = 3 * each}};
  std::vector<ints> all = numbered_buffers(8, count, policy);
};

TEST_CASE("random use agrees with plain vectors, pinned or not", "[spilling]") {
  random_use_agrees_with_plain_vectors<cuda_device_rig>(10'000);
}

TEST_CASE_METHOD(room_for_three, "a loop of loans runs ahead of a stalled queue", "[spilling]") {
  // A driver may wait for the device to load a kernel, or to pin memory.
  for (int pass = 0; pass < 2; ++pass) {
    for (ints& data : all) add_to(rig, data, 0);
  }
  policy.finish();
  stall queue{rig.hold()};
  for (int pass = 0; pass < 3; ++pass) {
    for (ints& data : all) add_to(rig, data, 1);
  }
  CHECK(queue.stalled());
  queue.end();
  for (std::size_t i = 0; i < all.size(); ++i) {
    check_same(contents(all[i]), counting(count, static_cast<int>(100 * i + 3)));
  }
  CHECK(policy.stats().pinned_bytes == policy.stats().host_bytes);
  CHECK(rig.policy.stats().allocations == 3);
}

TEST_CASE("a fetch does not wait for the kernels of other frames", "[spilling]") {
  const adapted<cuda_device_rig, tracked> rig;
  const spilling policy{rig.policy, {.budget = 6 * each}};
  const std::vector<int> values = counting(12 * count, 0);
  const auto source = [&](std::size_t i) { return std::span{values}.subspan(i * count, count); };
  std::vector<ints> all;
  all.reserve(12);
  for (std::size_t i = 0; i < 12; ++i) all.emplace_back(backed_by, source(i), policy);
  for (int pass = 0; pass < 2; ++pass) {
    for (const ints& data : all) lend(data, read_only).give_back();
  }
  policy.finish();
  const std::size_t fetched = policy.stats().bytes_in;

  auto in_use = lend(all[5], read_only);
  stall queue{rig.hold()};
  in_use.give_back();
  prefetch(all[6]);
  wait_for_copies(source(6), read_write);
  CHECK(queue.stalled());
  CHECK(policy.stats().bytes_in == fetched + 2 * each);
  queue.end();
  check_same(contents(all[6]), counting(count, static_cast<int>(6 * count)));
}

TEST_CASE("host memory is pinned up to the limit, and the budget follows the device",
          "[spilling]") {
  const adapted<cuda_device_rig, tracked> rig;
  const spilling policy{rig.policy, {.pinned_limit = 2 * each}};
  CHECK(policy.stats().budget < rig.policy.info().max_allocation);
  const auto all = numbered_buffers(3, count, policy);
  policy.evict_all();
  CHECK(policy.stats().host_bytes == 3 * each);
  CHECK(policy.stats().pinned_bytes == 2 * each);
  check_same(contents(all[2]), counting(count, 200));
}

TEST_CASE_METHOD(room_for_three, "a graph keeps its buffers resident, and takes no spilled one",
                 "[spilling]") {
  add_to(rig, all[0], 0);
  auto outer = lend(all[1], read_write);
  auto step = capture(policy, [&] {
    add_to(rig, all[0], 1);
    rig.add(outer, outer, 2);
    CHECK_THROWS_AS(lend(all[7], read_only), unsupported);
  });
  outer.give_back();
  for (int round = 0; round < 2; ++round) {
    for (std::size_t i = 2; i < all.size(); ++i) add_to(rig, all[i], 1);
    policy.evict_all();
    step.launch();
  }
  CHECK(policy.stats().resident_bytes == 2 * each);
  check_same(contents(all[0]), counting(count, 2));
  check_same(contents(all[1]), counting(count, 104));
  check_same(contents(all[7]), counting(count, 702));
}

#ifdef SEAM_WITH_STANDIN_CUDA

TEST_CASE_METHOD(room_for_three, "no failure of a copy's call loses data", "[spilling]") {
  std::vector<int> raised_by(all.size());
  std::size_t failures = 0;
  for (std::size_t nth = 1; nth <= 12; ++nth) {
    standin::fail_call(nth, "cudaMemcpyAsync");
    for (std::size_t i = 0; i < all.size(); ++i) {
      try {
        add_to(rig, all[i], 1);
        ++raised_by[i];
      } catch (const error&) {
        ++failures;
      }
    }
    standin::stop_failing();
  }
  CHECK(failures == 12);
  for (std::size_t i = 0; i < all.size(); ++i) {
    check_same(contents(all[i]), counting(count, static_cast<int>(100 * i) + raised_by[i]));
  }
}

#endif

}  // namespace seam::test::spills::on_cuda
