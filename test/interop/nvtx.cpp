// The ranges that a profiler sees under SEAM_NVTX.
#include <stdexcept>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_contains.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <seam/cuda/cuda_device.hpp>
#include <seam/seam.hpp>

#include "nvtx_tool.hpp"
#include "scratch/manual_engine.hpp"
#include "support/stream_rig.hpp"

namespace seam::test::nvtx {

using ranges = std::vector<std::string>;
using Catch::Matchers::Contains;
using Catch::Matchers::ContainsSubstring;

TEST_CASE("guards are ranges, with their bytes and their waits") {
  const auto gpu = open_or_skip<cuda_device>("cuda_device");
  buffer<int, cuda_device> data{1024, gpu};
  vector<int, cuda_device> values(8, gpu);
  take_ranges();
  seam::fill(data, 3);
  CHECK(data.map(read_only, 0, 16)[15] == 3);
  CHECK(take_ranges() ==
        ranges{"seam/fill 4096", "seam/map 64", "seam/map 64/wait for device", "seam/unmap 64"});
  lend(values, read_write).give_back();
  gpu.finish();
  CHECK(take_ranges() == ranges{"seam/lend 32", "seam/give back 32",
                                "seam/give back 32/wait for device", "seam/wait for device"});
  seam::fill(data, 4);
  gpu.fence_loans();
  CHECK(data.map(read_only)[0] == 4);
  CHECK_THAT(take_ranges(), Contains("seam/map 4096/wait for device"));
}

TEST_CASE("copies are ranges, and so are their pieces") {
  // Staged even though it is the first copy.
  const auto gpu = open_or_skip<cuda_device>("cuda_device", {.staging = {.stage_from = 1 << 20}});
  buffer<char, cuda_device> data{4 << 20, gpu};
  std::vector<char> values(data.size());
  take_ranges();
  seam::copy(values, data);
  const ranges blocking = take_ranges();
  CHECK_THAT(blocking, Contains("seam/copy 4194304"));
  CHECK_THAT(blocking, Contains(ContainsSubstring("/copy piece ")));
  copy_async(data, values).wait();
  const ranges asynchronous = take_ranges();
  CHECK_THAT(asynchronous, Contains("seam/copy_async 4194304"));
  CHECK_THAT(asynchronous, Contains("seam/wait for copy"));
}

TEST_CASE("each step of a pipeline is a range, which a failure ends too") {
  std::vector<int> in(3 * 1024), out(in.size());
  const tiling<1> tiles{{in.size()}, {1024}};
  take_ranges();
  int steps = 0;
  const auto run = [&] {
    for_each_tile(host{}, tile_input{in, tiles}, tile_output{out, tiles}, [&](auto&, auto& to) {
      to.map(overwrite)[0] = 1;
      if (++steps == 3) throw std::runtime_error{"the last step"};
    });
  };
  CHECK_THROWS_WITH(run(), "the last step");
  const ranges found = take_ranges();
  for (const char* step : {"0", "1", "2"}) {
    CHECK_THAT(found, Contains(std::string{"seam/step "} + step + "/map 4096"));
  }
  CHECK(open_ranges() == 0);
}

TEST_CASE("a wait for a tile is a range, with the copy that the waiting thread makes") {
  const std::vector<int> in(2048);
  scratchpad pad{in, tiling<1>{{in.size()}, {1024}}, 1, host{}, manual_engine{}};
  auto pending = pad.pull(1);
  take_ranges();
  pending.wait();
  CHECK_THAT(take_ranges(), Contains("seam/wait for tile 1/copy tile 4096"));
}

}  // namespace seam::test::nvtx
