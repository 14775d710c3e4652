// Asynchronous copies beside the user's streams. Built twice: against the stand-in, and by nvcc.
#include <chrono>
#include <thread>
#include <vector>

#include <catch2/generators/catch_generators.hpp>

#include "support/cuda_rig.hpp"
#include "transfer/memory_source.hpp"
#include "transfer/queue_cases.hpp"

namespace seam::test::transfers::cuda_queue {

using ints = buffer<int, cuda_device>;

constexpr std::size_t side = 1024;
const box<2> left_half{{side, 2 * side}, {0, 0}, {side, side}};

TEST_CASE("a copy through a loan allocates nothing", "[queue]") {
  a_copy_through_a_loan_allocates_nothing<cuda_device_rig>();
}

TEST_CASE("maps that wait for a kernel hold no threads", "[queue]") {
  maps_that_wait_hold_no_threads<cuda_device_rig>();
}

TEST_CASE("a loan behind an upload does not wait", "[queue]") {
  a_loan_behind_an_upload_does_not_wait<cuda_device_rig>();
}

TEST_CASE("a copy that waits for a kernel holds up no other", "[queue]") {
  a_copy_behind_a_kernel_holds_up_no_other<cuda_device_rig>();
}

TEST_CASE("a capture records nothing of a pending copy of a box", "[queue]") {
  const cuda_device_rig rig;
  memory_source source{counting(side * side)};
  ints grid{2 * side * side, rig.policy};
  ints other{256, rig.policy};
  std::vector<int> got(source.size());
  stall held{source.hold()};
  auto load = copy_async(source, grid.slice(left_half));
  source.wait_until_entered();
  auto step = capture(rig.policy, [&] {
    seam::fill(other, 3);
    held.end();
    // The copy may go on now, or after the capture. This gives it the chance.
    static_cast<void>(load.wait_for(std::chrono::milliseconds{500}));
  });
  load.wait();
  seam::copy(grid.slice(left_half), got);
  CHECK_THAT(difference(got, source.values()), Equals(""));

  seam::fill(grid, 1);
  step.launch();
  rig.policy.finish();
  CHECK_THAT(difference(contents(grid), std::vector<int>(grid.size(), 1)), Equals(""));
  CHECK(contents(other) == std::vector<int>(256, 3));
}

struct staged_source : memory_source {
  using memory_source::memory_source;
  [[maybe_unused]] static constexpr bool self_contained = true;
};

TEST_CASE("a self-contained source is staged as a file is", "[queue]") {
  const cuda_device_rig rig;
  const auto staged = [&] { return default_engine(rig.policy).status().staged; };
  staged_source source{counting(side * side)};
  staged_source target{std::vector<int>(source.size())};
  ints data{source.size(), rig.policy};
  const std::size_t before = staged();

  SECTION("by a copy") {
    const auto load = copy_async(source, data);
    seam::copy(data, target);
    CHECK(staged() == before + 2);
    CHECK_THAT(difference(target.values(), source.values()), Equals(""));
  }
  SECTION("by a pipeline") {
    const tiling<2> tiles{{side, side}, {side / 2, side}};
    for_each_tile(rig.policy, tile_input{source, tiles}, tile_output{target, tiles},
                  [](auto& in, auto& out) {
                    const auto from = lend(in, read_only);
                    const auto to = lend(out, overwrite);
                    seam::copy(from, to);
                  });
    CHECK(staged() == before + 4);
    CHECK_THAT(difference(target.values(), source.values()), Equals(""));
  }
  SECTION("and its failure keeps a kernel from running") {
    staged_source broken{source.values(), true};
    const auto load = copy_async(broken, data);
    CHECK_THROWS_WITH(lend(data, read_only), "an injected failure");
  }
}

TEST_CASE("wait after ready does not wait for the device", "[queue]") {
  // Under this adaptor no temporary memory is cached, so a copy that took some must free it.
  const adapted<cuda_device_rig, tracked> rig;
  const cuda_device_rig other;
  auto grid = counting_buffer(2 * side * side, rig.policy);
  std::vector<int> output(side * side);
  const place part{0, GENERATE(form::slice, form::box), lent::whole, left_half};
  const auto loan = lend(grid, read_write);
  auto download = part.as == form::box ? copy_async(loan.slice(left_half), output)
                                       : copy_async(loan.slice(0, output.size()), output);
  while (!download.ready()) std::this_thread::yield();
  stall queue{other.hold()};
#ifdef SEAM_WITH_STANDIN_CUDA
  standin::reset_calls();
#endif
  download.wait();
#ifdef SEAM_WITH_STANDIN_CUDA
  // The stand-in's cudaFree does not wait for the device, as a real one does.
  CHECK(standin::calls("cudaFree*|cudaDeviceSynchronize") == 0);
#endif
  CHECK(queue.stalled());
  queue.end();
  CHECK_THAT(difference(output, part.gather(counting(grid.size()))), Equals(""));
}

}  // namespace seam::test::transfers::cuda_queue
