// Several streams, devices and graphs.
#include "support/cuda_rig.hpp"
#include "support/default_stream_cases.hpp"
#include "support/graph_cases.hpp"
#include "support/graph_loan_cases.hpp"
#include "support/peer_cases.hpp"
#include "support/queue_cases.hpp"
#include "support/stream_cases.hpp"

#include <catch2/catch_template_test_macros.hpp>

namespace seam::test::cuda_queues {

#if defined(SEAM_WITH_VULKAN) || defined(SEAM_WITH_STANDIN_VULKAN)
using rigs = std::tuple<cuda_device_rig, cuda_pinned_rig, cuda_managed_rig, cuda_gdr_rig>;
#else
using rigs = std::tuple<cuda_device_rig, cuda_pinned_rig, cuda_managed_rig>;
#endif

TEMPLATE_LIST_TEST_CASE("copies between streams and policies stay on the GPU", "[cuda]", rigs) {
  TestType rig;
  cuda_pinned_rig pinned;
  cuda_device_rig plain;
  copies_stay_on_the_device(rig, rig.policy, pinned, pinned.policy);
  copies_stay_on_the_device(rig, rig.policy, plain, tracked{pool{plain.policy}});
}

TEMPLATE_TEST_CASE("a pool is ordered by its CUDA streams", "[cuda]", cuda_device_rig,
                   cuda_pinned_rig) {
  a_pool_is_ordered_by_its_queues<TestType>();
}

TEST_CASE("two streams share a pipeline", "[cuda]") {
  cuda_device_rig slow;
  cuda_device_rig fast;
  two_queues_share_a_pipeline(slow, fast);
}

TEMPLATE_LIST_TEST_CASE("CUDA graphs", "[cuda]", rigs) {
  a_launch_takes_the_loans_again<TestType>();
  what_a_graph_cannot_hold_is_refused<TestType>();
  loans_work_in_the_users_capture<TestType>();
}

TEMPLATE_TEST_CASE("no loan escapes a CUDA graph", "[cuda]", cuda_device_rig, cuda_pinned_rig) {
  no_loan_escapes_a_graph<TestType>();
}

TEMPLATE_LIST_TEST_CASE("loans cover CUDA's default stream", "[cuda]", rigs) {
  the_default_stream_is_covered<TestType>(cudaStream_t{});
  TestType rig;
  a_capture_fails_on_the_legacy_stream(rig, cudaStream_t{});
}

TEMPLATE_TEST_CASE("CUDA memory stays pinned for its last user", "[cuda]", cuda_device_rig,
                   cuda_pinned_rig) {
  memory_stays_pinned_for_its_last_user<TestType>();
}

TEST_CASE("a pool's other streams may be captured or destroyed", "[cuda]") {
  cuda_device_rig rig;
  const pool pooled{rig.policy};
  const auto use = [](const auto& from, std::size_t count) {
    buffer<int, pool<cuda_device>> temporary{count, from};
    seam::fill(temporary, 0);
  };
  constexpr std::size_t large = std::size_t{9} << 20U;  // Too large for a thread's list.
  {
    const cuda_device owner = cuda_device::on_device(0);
    const auto second = pooled.on(owner.queue());
    use(pooled, large);
    use(pooled, 256);
    const auto empty = capture(pooled, [&] {
      CHECK_NOTHROW(use(second, large));
      CHECK_NOTHROW(use(second, 1 << 20));
    });
  }
  const reported_errors reported;
  CHECK(contents(counting_buffer(256, pooled)) == counting(256));
  CHECK_NOTHROW(use(pooled, large));
  CHECK(reported_errors::take().empty());
}

TEST_CASE("a policy takes no more tiles of a buffer than its stream gets through", "[cuda]") {
  const cuda_device_rig slow;
  const std::vector policies{slow.policy};
  const auto data = counting_buffer(64, slow.policy);
  std::atomic<int> steps{0};
  const stall queue{slow.hold(), stall::briefly};
  for_each_tile(std::span{policies}, std::tuple{tile_input{data, tiling<1>{64, 1}}},
                [&](const auto&, auto&) { steps += queue.stalled() ? 1 : 0; });
  CHECK(steps <= 3);
}

TEMPLATE_LIST_TEST_CASE("CUDA graphs under adaptors", "[cuda]", rigs) {
  a_launch_takes_the_loans_again<adapted<adapted<TestType, checked>, tracked>>();
}

TEST_CASE("the null stream is not captured", "[cuda]") {
  const cuda_device_rig machine;
  CHECK_THROWS_AS(capture(cuda_device{nullptr}, [] {}), std::invalid_argument);
}

TEST_CASE("a loan behind an asynchronous copy does not wait for it", "[cuda]") {
  cuda_device_rig rig;
  auto data = counting_buffer(300000, rig.policy);
  const std::vector<int> input = counting(data.size(), 5);
  std::vector<int> output(data.size());
  for (const bool stalls : {false, true}) {
    std::optional<stall> queue;
    if (stalls) queue.emplace(rig.hold());
    add_to(rig, data, 0);
    const pending_copy up = copy_async(input, data);
    add_to(rig, data, 1);
    pending_copy down = copy_async(data, output);
    const pending_copy up_again = copy_async(input, data);
    add_to(rig, data, 2);
    CHECK((!queue || queue->stalled()));
    queue.reset();
    down.wait();
    CHECK(bool{output == counting(data.size(), 6)});
    CHECK(bool{contents(data) == counting(data.size(), 7)});
  }
}

TEST_CASE("a copy between two GPUs takes the route that they allow", "[cuda]") {
  cuda_device_rig rig;
  int devices = 0;
  int possible = 0;
  cuda_api::check(cudaGetDeviceCount(&devices), "cudaGetDeviceCount");
  if (devices < 2) SKIP("there is no second GPU");
  const auto far = cuda_device::on_device(1);
  CHECK_THROWS_AS(rig.policy.on(far.queue()), std::invalid_argument);
  const auto check_copies = [&] {
    cuda_api::check(cudaDeviceCanAccessPeer(&possible, 1, 0), "cudaDeviceCanAccessPeer");
    auto here = counting_buffer(64, rig.policy);
    buffer<int, cuda_device> there{64, far};
    CHECK(route_of(here, there).route == (possible != 0 ? copy_route::peer : copy_route::host));
    auto nothing =
        capture(rig.policy, [&] { CHECK_THROWS_AS(seam::copy(here, there), unsupported); });
    nothing.launch();
    const stall queue{rig.hold(), stall::briefly};
    add_to(rig, here, 1);
    seam::copy(here, there);
    add_to(rig, here, 1);
    const box<2> column{{8, 8}, {0, 0}, {8, 1}};
    const pending_copy back = copy_async(there.slice(column), here.slice(0, 8));
    CHECK(contents(there) == counting(64, 1));
    CHECK(contents(here.map(read_only, 6, 3)) == std::vector{49, 57, 10});
  };
#ifdef SEAM_WITH_STANDIN_CUDA
  standin::settings().peers = false;
  check_copies();
  standin::settings().peers = true;
#endif
  check_copies();
}

#ifdef SEAM_WITH_STANDIN_CUDA
TEST_CASE("a CUDA device with too many peers copies through the host", "[cuda]") {
  a_device_with_too_many_peers_copies_through_the_host<cuda_device>();
}
#endif

}  // namespace seam::test::cuda_queues
