// Runs on a GPU, and on the stand-in runtime.
#include <seam/cuda.hpp>

#include "support/compute_sanitizer.hpp"
#include "support/stream_block_cases.hpp"
#include "support/stream_rig.hpp"

namespace cuda_block_tests {
using namespace seam;
using namespace seam::test::blocks;
using seam::test::open_or_skip;

using link = stream_link<cuda_api>;

TEST_CASE("CUDA's link copies scattered blocks", "[blocks]") {
  STATIC_CHECK(link::kernels_reach_host);
  const auto gpu = open_or_skip<cuda_device>("cuda_device");
  const auto endpoint = endpoint_of(gpu);
  check_link<link>(gpu.driver(), endpoint, shapes());
  CHECK(endpoint.cannot_copy_blocks(nullptr) == nullptr);
}

TEST_CASE("CUDA's link reaches blocks in the pinned part of an array", "[blocks]") {
  const auto gpu = open_or_skip<cuda_device>("cuda_device");
  const auto endpoint = endpoint_of(gpu);
  constexpr std::size_t block = 8192;
  bytes array = noise(4 * block, 1);
  const auto pinned = pin(std::span{array}.subspan(2 * block), gpu);
  raw_memory device{gpu.driver(), bytes(block)};
  link uploads{endpoint, true};
  const std::uint64_t numbers[] = {3};
  uploads.copy_blocks(device.address<link>(), array.data(), {{}, {0, numbers}, block, 1});
  uploads.drain();
  CHECK(device.holds(bytes(array.end() - block, array.end())));
}

#if CUDART_VERSION >= 13000
TEST_CASE("CUDA's link copies runs of unequal sizes as a batch", "[blocks]") {
  const auto gpu = open_or_skip<cuda_device>("cuda_device");
  const auto endpoint = endpoint_of(gpu);
  for (const std::size_t count : {1U, 1024U, 1025U}) {
    for (const bool uploads : {true, false}) {
      CAPTURE(count, uploads);
      trial data{{37, count, 1, 2}, true, true};
      data.after = data.before;
      std::vector<box_copy> runs;
      data.copy().for_each_block([&](std::size_t to, std::size_t from) {
        runs.push_back({{to}, {from}, 1 + runs.size() % 37});
        std::memcpy(&data.after[to], &data.source[from], runs.back().row_bytes);
      });
      check_on_link<link>(gpu.driver(), endpoint, uploads, data,
                          [&](link& on, auto at, auto* host) { on.copy_runs(at, host, runs); });
    }
  }
}
#endif

TEST_CASE("CUDA's drivers copy scattered blocks", "[blocks]") {
  SECTION("cuda_device") { check_hooks_of(open_or_skip<cuda_device>("cuda_device")); }
  SECTION("cuda_managed") { check_hooks_of(open_or_skip<cuda_managed>("cuda_managed")); }
  SECTION("cuda_pinned") { check_hooks_of(open_or_skip<cuda_pinned>("cuda_pinned")); }
#if defined(SEAM_WITH_VULKAN) || defined(SEAM_WITH_STANDIN_VULKAN)
  SECTION("cuda_gdr") { check_hooks_of(open_or_skip<cuda_gdr>("cuda_gdr")); }
#endif
  SECTION("between two policies") {
    const auto gpu = open_or_skip<cuda_device>("cuda_device");
    const auto pinned = open_or_skip<cuda_pinned>("cuda_pinned");
    check_hook(gpu.driver(), pinned.driver(), shapes(true));
    check_hook(pinned.driver(), gpu.driver(), shapes(true));
  }
  SECTION("on the null stream") {
    const auto gpu = open_or_skip<cuda_device>("cuda_device").on(nullptr);
    check_hook(gpu.driver(), gpu.driver(), shapes(true));
  }
}

TEST_CASE("beside a channel, CUDA copies blocks without loading a kernel", "[blocks]") {
  SECTION("cuda_device") { check_beside_a_channel(open_or_skip<cuda_device>("cuda_device")); }
  SECTION("cuda_pinned") { check_beside_a_channel(open_or_skip<cuda_pinned>("cuda_pinned")); }
}

TEST_CASE("unloading the copy kernel spoils nobody's capture", "[blocks]") {
  test::skip_under_compute_sanitizer("invalidates a capture when any module is unloaded");
  std::optional gpu{open_or_skip<cuda_device>("cuda_device")};
  endpoint_of(*gpu).load_block_kernel();
  const cuda_api::place place = gpu->driver().place();
  const cuda_api::scope inside{place, /*relax_capture=*/false};
  const detail::owned_stream<cuda_api> other{place, cuda_api::create_stream()};
  REQUIRE(cudaStreamBeginCapture(other.get(), cudaStreamCaptureModeGlobal) == cudaSuccess);
  gpu.reset();
  cudaGraph_t graph = nullptr;
  REQUIRE(cudaStreamEndCapture(other.get(), &graph) == cudaSuccess);
  CHECK(cudaGraphDestroy(graph) == cudaSuccess);
}

#ifdef SEAM_WITH_STANDIN_CUDA
TEST_CASE("CUDA's policies share one copy kernel", "[blocks]") {
  check_one_kernel_for_a_device<cuda_device>();
}

TEST_CASE("CUDA copies blocks even if their kernel cannot be loaded", "[blocks]") {
  check_failed_load<cuda_device>("cuModuleLoadData");
  check_failed_load<cuda_device>("cuModuleGetFunction");
}
#endif

}  // namespace cuda_block_tests
