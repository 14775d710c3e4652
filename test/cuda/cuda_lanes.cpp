// How the engine's lanes use the driver, which only the stand-in can tell.
#include <catch2/generators/catch_generators.hpp>

#include <atomic>
#include <deque>
#include <thread>
#include <vector>

#include <seam/cuda.hpp>

#include "host/stream_engine_suite.hpp"
#include "standin/control.hpp"

namespace cuda_lane_tests {
using namespace seam;
using namespace seam::test::staging;

using device_bytes = buffer<std::uint8_t, cuda_device>;

constexpr std::size_t window = 4096;
constexpr staging_options eight_windows{
    .threads = 2, .window = window, .windows = 8, .stage_from = 1};

TEST_CASE("a loan behind a pending copy takes one callback for half a ring", "[engine]") {
  const standin::scoped_machine machine{{.latency_us = 0, .most_waiting_host_functions = 56}};
  const stream_rig<cuda_device> rig{open<cuda_device>("cuda_device", eight_windows)};
  const bytes in = noise(200 * window - 100);
  bytes out(in.size());
  device_bytes data{in.size(), rig.policy};
  device_bytes other{in.size(), rig.policy};
  const bool uploads = GENERATE(true, false);
  seam::copy(in, other);
  pending_copy pending;
  {
    const auto held = rig.hold();
    seam::copy(other, data);
    standin::reset_calls();
    if (uploads) {
      seam::fill(data, std::uint8_t{1});
      pending = copy_async(in, data);
      seam::fill(other, std::uint8_t{2});
      seam::copy(lend(data, read_only), other);
    } else {
      pending = copy_async(data, out);
      seam::fill(lend(data, read_write), std::uint8_t{3});
    }
    CHECK(standin::calls("cudaLaunchHostFunc") <= 50);
    CHECK_FALSE(pending.ready());
  }
  pending.wait();
  if (uploads) seam::copy(other, out);
  CHECK(same(out, in));
}

TEST_CASE("a loan behind a small upload takes no callback if the ring has room", "[engine]") {
  const standin::scoped_machine machine{{.latency_us = 0, .most_waiting_host_functions = 56}};
  const stream_rig<cuda_device> rig{open<cuda_device>("cuda_device")};
  const bytes in = noise(100 * window);
  device_bytes data{window, rig.policy};
  device_bytes seen{in.size(), rig.policy};
  std::vector<pending_copy> pending;
  {
    const auto held = rig.hold();
    for (std::size_t at = 0; at < in.size(); at += window) {
      pending.push_back(copy_async(std::span{in}.subspan(at, window), data));
      seam::copy(lend(data, read_only), seen.slice(at, window));
    }
  }
  CHECK(same(seen.map(read_only), in));
}

TEST_CASE("a copy that waits for a kernel holds up no other", "[engine]") {
  const stream_rig<cuda_device> rig{open<cuda_device>("cuda_device", eight_windows)};
  const bytes in = noise(20 * window);
  bytes out(in.size());
  bytes late(in.size());
  device_bytes written{in.size(), rig.policy};
  device_bytes read{in.size(), rig.policy};
  device_bytes unrelated{in.size(), rig.policy};
  rig.policy.finish();
  auto held = rig.hold();
  seam::fill(written, std::uint8_t{1});
  seam::fill(read, std::uint8_t{2});
  auto upload = copy_async(in, written);
  auto download = copy_async(read, late);
  // The loans have both copies enqueued now, behind the hold.
  seam::fill(lend(written, read_write), std::uint8_t{3});
  seam::fill(lend(read, read_write), std::uint8_t{4});

  copy_async(in, unrelated).wait();
  copy_async(unrelated, out).wait();
  CHECK(same(out, in));
  CHECK_FALSE(upload.ready());
  CHECK_FALSE(download.ready());
  held.release();
  download.wait();
  CHECK(same(late, bytes(in.size(), 2)));
}

TEST_CASE("the policies of a device take turns with one ring", "[engine]") {
  const standin::scoped_machine machine{{.latency_us = 0}};
  const bytes in = noise(20 * window);
  std::vector<cuda_device> policies;
  for (int count = 0; count < 20; ++count) {
    const cuda_device& gpu = policies.emplace_back(
        open<cuda_device>("cuda_device", {.window = window, .windows = 8, .stage_from = 1}));
    device_bytes data{in.size(), gpu};
    bytes out(in.size());
    seam::copy(in, data);
    seam::copy(data, out);
    CHECK(same(out, in));
    CHECK(default_engine(gpu).status().pinned_bytes == 8 * window);
  }
}

TEST_CASE("an engine may end as soon as its copy is complete", "[engine]") {
  const standin::scoped_machine machine{{.latency_us = 0}};
  const auto keeps_the_workers = open<cuda_device>("cuda_device");
  const bytes in = noise(window);
  for (int round = 0; round < 100; ++round) {
    device_bytes data{in.size(), open<cuda_device>("cuda_device")};
    auto pending = copy_async(in, data);
    while (!pending.ready()) std::this_thread::yield();
    CHECK_NOTHROW(pending.wait());
  }
}

struct plain_job : detail::plain_transfer {
  plain_job(std::span<std::uint8_t> host, bool uploads)
      : plain_transfer{detail::host_part::of(std::as_writable_bytes(host)), uploads} {}
};

/// A lane with no workers, so that the test decides what happens when.
struct lone_lane {
  using link = stream_link<cuda_api>;

  void run_to_end() {
    while (transfers != 0) {
      if (!lane.drive() && !lane.copy_piece()) std::this_thread::yield();
    }
  }

  bool uploads;
  cuda_device gpu = open<cuda_device>("cuda_device");
  link::endpoint endpoint{gpu.queue()};
  detail::staging_plan plan{{.window = window, .windows = 64}};
  detail::ring_store<link> rings{};
  std::atomic<std::size_t> transfers{0};
  detail::staging_lane<link> lane{endpoint, uploads, plan, rings, transfers};
};

TEST_CASE("small copies share their events", "[engine]") {
  const standin::scoped_machine machine{{.latency_us = 0}};
  lone_lane on{true};
  bytes in = noise(256 * 100);
  device_bytes data{in.size(), on.gpu};
  {
    const auto loan = lend(data, overwrite);
    std::deque<plain_job> jobs;
    for (std::size_t at = 0; at < in.size(); at += 100) {
      on.lane.submit(jobs.emplace_back(std::span{in}.subspan(at, 100), true),
                     reinterpret_cast<std::byte*>(loan.data() + at), {}, window, true);
    }
    standin::reset_calls();
    on.run_to_end();
    CHECK(standin::calls("cudaEventRecord") == 4);
  }
  CHECK(same(data.map(read_only), in));
}

TEST_CASE("a download that fails after it was enqueued early spoils no other", "[engine]") {
  const standin::scoped_machine machine;
  lone_lane on{false};
  constexpr std::size_t ring = 64 * window;
  const bytes in = noise(2 * ring);
  bytes out(in.size());
  device_bytes data{from_range, in, on.gpu};
  const auto loan = lend(data, read_write);
  on.gpu.finish();
  auto* const device = reinterpret_cast<std::byte*>(loan.data());
  plain_job healthy{std::span{out}.first(ring), false};
  plain_job failing{std::span{out}.last(ring), false};
  on.lane.submit(healthy, device, {}, window, false);
  on.lane.issue_now();
  on.lane.submit(failing, device + ring, {}, window, false);
  standin::fail_call(1, "cudaEventRecord");
  CHECK_FALSE(on.lane.order_queue_after(failing));
  // The device runs all that was enqueued before any thread empties a window.
  REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
  on.run_to_end();
  CHECK_THROWS_AS(failing.rethrow_failure(), error);
  CHECK_NOTHROW(healthy.rethrow_failure());
  CHECK(same(std::span{out}.first(ring), std::span{in}.first(ring)));
}

}  // namespace cuda_lane_tests
