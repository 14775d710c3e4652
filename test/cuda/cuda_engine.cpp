// Runs on a GPU, and on the stand-in runtime.
#include <atomic>
#include <chrono>
#include <cstring>
#include <thread>

#include <seam/cuda.hpp>

#include "host/stream_engine_suite.hpp"

namespace cuda_engine_tests {
using namespace seam;
using namespace seam::test::staging;

TEST_CASE("cuda_engine on cuda_device", "[engine]") {
  STATIC_CHECK(std::same_as<decltype(default_engine(std::declval<cuda_device>())), cuda_engine>);
  check_stream_engine<cuda_device>("cuda_device");
}

TEST_CASE("copies to and from cuda_device are staged in order", "[engine]") {
  stages_copies(open<cuda_device>("cuda_device", cramped));
}

TEST_CASE("at most two threads write a file at a time", "[engine]") {
  constexpr std::size_t window = std::size_t{256} << 10;
  const auto gpu = open<cuda_device>("cuda_device", {.threads = 7, .window = window});
  const bytes in = noise(16 * window);
  buffer<std::uint8_t, cuda_device> data{in.size(), gpu};
  seam::copy(in, data);

  struct slow_file {
    bytes contents;
    std::atomic<int> writers{0};
    std::atomic<bool> crowded{false};
  } file{bytes(in.size())};
  const auto write = [](void* object, const strided_box& box, const std::byte* first) {
    auto& to = *static_cast<slow_file*>(object);
    if (++to.writers > 2) to.crowded = true;
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
    std::memcpy(to.contents.data() + box.array_offset, first, box.row_bytes);
    --to.writers;
  };
  const detail::host_part target{{.object = &file, .write = write, .stageable = true},
                                 {in.size(), 1}};
  detail::run_copy(detail::end_of(data), target, {});
  CHECK(same(file.contents, in));
  CHECK_FALSE(file.crowded);
}

TEST_CASE("an engine for another stream still gives the kernel its tile", "[engine]") {
  const auto gpu = open<cuda_device>("cuda_device");
  const auto other = open<cuda_device>("cuda_device", cramped);
  const bytes in = noise(70001);
  scratchpad pad{std::span{in}, tiling<1>{in.size(), in.size()}, 1, gpu, default_engine(other)};
  buffer<std::uint8_t, cuda_device> seen{in.size(), gpu};
  auto pending = pad.pull(0);
  seam::copy(lend(pending, read_only), seen);
  CHECK(pending.ready());
  CHECK(same(seen.map(read_only), in));
}

TEST_CASE("a loan of a pageable array is staged", "[engine]") {
  const auto gpu = open<cuda_device>("cuda_device", cramped);
  bytes values = noise(70001);
  buffer<std::uint8_t, cuda_device> seen{values.size(), gpu};
  {
    shared_array shared{std::span{values}, gpu};
    auto device = lend(shared, read_write);
    seam::copy(device, seen);
    seam::fill(device, std::uint8_t{3});
  }
  CHECK(default_engine(gpu).status().staged == 2);
  CHECK(same(seen.map(read_only), noise(70001)));
  CHECK(same(values, bytes(70001, 3)));
}

TEST_CASE("cuda_pinned needs no staging", "[engine]") {
  const auto policy = open<cuda_pinned>("cuda_pinned");
  const bytes in = noise(150 * 500);
  bytes out(in.size());
  round_trip(stream_rig<cuda_pinned>{policy}, default_engine(policy), in, out, 500);
  CHECK(default_engine(policy).status().mapped == 27);
  CHECK(default_engine(policy).status().pinned_bytes == 0);
}

#if defined(SEAM_WITH_VULKAN) || defined(SEAM_WITH_STANDIN_VULKAN)
TEST_CASE("cuda_engine on cuda_gdr", "[engine]") { check_stream_engine<cuda_gdr>("cuda_gdr"); }
#endif

}  // namespace cuda_engine_tests
