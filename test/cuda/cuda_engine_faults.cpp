#include <seam/cuda.hpp>

#include "host/stream_engine_suite.hpp"
#include "standin/control.hpp"

namespace cuda_engine_fault_tests {
using namespace seam;
using namespace seam::test::staging;

/// Fails each of the engine's calls in turn during `work`, which must then succeed on the same
/// policy. Returns how many calls that was.
template <class Work>
std::size_t fail_each_call(Work work) {
  const standin::scoped_machine machine{{.latency_us = 0}};
  const long handles = standin::live_handles();
  std::size_t tried = 0;
  for (const char* call : {"cudaHostAlloc", "cudaStreamCreate*", "cudaMemcpy*", "cudaEventRecord",
                           "cudaStreamWaitEvent", "cudaLaunchHostFunc", "cudaEventQuery"}) {
    for (std::size_t nth = 1; nth <= 8; ++nth) {
      CAPTURE(call, nth);
      const auto gpu = open<cuda_device>("cuda_device", cramped);
      standin::fail_call(nth, call);
      bool threw = false;
      try {
        work(gpu);
      } catch (const error&) {
        threw = true;
      } catch (const out_of_memory&) {
        threw = true;
      }
      if (standin::stop_failing().empty()) {
        REQUIRE_FALSE(threw);
        break;
      }
      ++tried;
      work(gpu);
    }
  }
  CHECK(standin::live_handles() == handles);
  return tried;
}

TEST_CASE("a staged copy survives every failure", "[engine]") {
  const bytes in = noise(20000);
  CHECK(fail_each_call([&](const cuda_device& gpu) {
          buffer<std::uint8_t, cuda_device> target{in.size(), gpu};
          bytes out(in.size());
          seam::copy(in, target);
          seam::copy(target, out);
          REQUIRE(same(in, out));
        }) >= 24);
}

TEST_CASE("a pull that was lent early survives every failure", "[engine]") {
  const bytes in = noise(30000);
  CHECK(fail_each_call([&](const cuda_device& gpu) {
          scratchpad pad{std::span{in}, tiling<1>{in.size(), in.size()}, 1, gpu};
          buffer<std::uint8_t, cuda_device> result{in.size(), gpu};
          auto pending = pad.pull(0);
          seam::copy(lend(pending, read_only), result);
          pad.drop(pending.get());
          const auto seen = result.map(read_only);
          REQUIRE(same(seen, in));
        }) >= 16);
}

TEST_CASE("every waiter hears of a lost device", "[engine]") {
  const standin::scoped_machine machine;
  const bytes in = noise(4 * 30000);
  const stream_rig<cuda_device> rig{open<cuda_device>("cuda_device", cramped)};
  scratchpad pad{std::span{in}, tiling<1>{in.size(), 30000}, 4, rig.policy};
  pad.drop(pad.pull_now(0));
  standin::lose_device();
  for (int index = 1; index < 4; ++index) CHECK_THROWS_AS(pad.pull_now(index), error);
  standin::restore_device();
  CHECK(same(pad.pull_now(2).map(read_only), std::span{in}.subspan(60000, 30000)));
}

}  // namespace cuda_engine_fault_tests
