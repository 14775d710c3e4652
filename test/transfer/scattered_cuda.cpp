// The routes of `indexed`. Built twice: against the stand-in, and by nvcc for a GPU.
#include <span>
#include <vector>

#include "support/cuda_rig.hpp"
#include "transfer/scattered_cases.hpp"

namespace seam::test::transfers::scattered_cuda {

constexpr copy_means runs = CUDART_VERSION >= 13000 ? copy_means::batched_dma : copy_means::dma;

TEST_CASE("blocks of any length cross the link", "[indexed]") {
  blocks_of_any_length_cross_the_link<cuda_device_rig>();
}

TEST_CASE("pages swap beside a kernel", "[indexed]") {
  pages_swap_beside_a_kernel<cuda_device_rig>();
}

TEST_CASE("a batch does not wait for the device", "[batch]") {
  a_batch_does_not_wait_for_the_device<cuda_device_rig>();
}

TEST_CASE("the route follows the blocks' size and the memory", "[indexed]") {
  const cuda_device_rig rig;
  const auto [blocks, length, means] =
      GENERATE(table<std::size_t, std::size_t, copy_means>({{2000, 3, copy_means::kernel},
                                                            {64, 512, copy_means::kernel},
                                                            {6, 512, runs},
                                                            {12, 1U << 17U, runs}}));
  const bool pinned = GENERATE(false, true);
  CAPTURE(blocks, length, pinned);
  std::vector<int> store(blocks * length);
  const pinned_range held = pinned ? pin(std::span{store}, rig.policy) : pinned_range{};
  const buffer<int, cuda_device> cache{store.size(), rig.policy};
  const std::vector<int> pages = some_blocks(blocks * 3 / 4, blocks, 2);
  const route_info taken = route_of(indexed(cache, pages, length), indexed(store, pages, length));
  CHECK(taken.route == (pinned ? copy_route::direct : copy_route::staged));
  CHECK(taken.means == means);
  const staging_status before = default_engine(rig.policy).status();
  check_round_trip(rig.policy, store, blocks, length);
  const staging_status after = default_engine(rig.policy).status();
  CHECK(after.direct - before.direct == (pinned ? 2 : 0));
}

TEST_CASE("pinned blocks of two lengths are packed for the kernel", "[indexed]") {
  const cuda_device_rig rig;
  std::vector<int> store = counting(64 * 32);
  const pinned_range held = pin(std::span{store}, rig.policy);
  auto cache = counting_buffer(store.size(), rig.policy);
  const auto from = indexed(store, some_blocks(32, 64, 1), 32);
  const auto to = indexed(cache, some_blocks(64, 128, 2), 16);
  CHECK(route_of(from, to).route == copy_route::staged);
  seam::copy(from, to);
  std::vector<int> sent(from.size());
  std::vector<int> got(from.size());
  seam::copy(from, sent);
  CHECK(route_of(to, got).means == copy_means::kernel);
  seam::copy(to, got);
  check_same(got, sent);
}

TEST_CASE("a loan follows a pending upload of blocks without waiting", "[indexed]") {
  cuda_device_rig rig;
  const std::vector<int> pages = some_blocks(3000, 4000, 1);
  const std::vector<int> store = counting(pages.size() * 100, 1 << 24);
  auto cache = counting_buffer(4000 * 100, rig.policy);
  seam::copy(store, indexed(cache, pages, 100));
  add_to(rig, cache, 0);
  rig.policy.finish();
  stall kernel{rig.hold()};
  add_to(rig, cache, 1);
  const auto upload = copy_async(store, indexed(cache, pages, 100));
  add_to(rig, cache, 2);
  CHECK(kernel.stalled());
  kernel.end();
  check_same(contents(cache), raised(moved_blocks(store, counting(pages.size()),
                                                  counting(cache.size(), 1), pages, 100),
                                     0, cache.size(), 2));
}

TEST_CASE("a graph keeps a gather on the device, and its indices", "[indexed]") {
  const cuda_device_rig rig;
  auto table = counting_buffer(1000 * 8, rig.policy);
  buffer<int, cuda_device> rows{600 * 8, rig.policy};
  const std::vector<int> picked = some_blocks(600, 1000, 1);
  CHECK(route_of(indexed(table, picked, 8), rows).means == copy_means::kernel);
  auto step = capture(rig.policy, [&] { seam::copy(indexed(table, picked, 8), rows); });
  count_into(table, 7);
  step.launch();
  check_same(contents(rows), moved_blocks(counting(table.size(), 7), picked,
                                          std::vector<int>(rows.size()), counting(600), 8));
}

}  // namespace seam::test::transfers::scattered_cuda
