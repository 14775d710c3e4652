// The channel on HIP: with kernels.cu on an NVIDIA GPU, and with host functions on the stand-in.
#include <tuple>

#include <seam/hip.hpp>

#include "helpers.hpp"
#include "support/compute_sanitizer.hpp"
#include "support/hip_rig.hpp"

namespace seam::test::channels {

struct hip_channel_rig : hip_rig {
  using hip_rig::hip_rig;

  template <class End>
  static void launch_on(hipStream_t stream, const End& end, plan what) {
#ifdef SEAM_WITH_STANDIN_HIP
    launch_on_host(hipLaunchHostFunc, stream, [end, what] {
      End own = end;
      serve(own, what);
    });
#else
    launch_on_gpu(stream, end, what);
    hip_api::check(hipGetLastError(), "a test's launch");
#endif
  }

  template <class End>
  void launch(const End& end, plan what) const {
    launch_on(policy.queue(), end, what);
  }

  void wait_for_kernels() const { policy.finish(); }

  template <class Use>
  static void with_other_policies(Use use) {
    use(hip_unified::on_device(0));
  }
};

using rigs = std::tuple<hip_channel_rig>;

}  // namespace seam::test::channels

#include "cases.hpp"
#include "loss_cases.hpp"
#include "reuse_cases.hpp"
#include "stream_cases.hpp"

namespace seam::test::channels {

TEST_CASE("HIP's own kernels are not loaded or unloaded beside a channel's", "[channel]") {
  skip_under_compute_sanitizer("makes a wait for one kernel a wait for all");
  hip_channel_rig rig;
  const auto fills = [](const hip_unified& policy) {
    buffer<int, hip_unified> data{64, policy};
    fill(data, 0x01020304);
    return data.map(read_only)[63] == 0x01020304;
  };
  std::optional loaded{hip_unified::on_device(0, {.always_use_kernels = true})};
  CHECK(fills(*loaded));
  auto line = open(rig, 1, plan::echo);
  CHECK(echoed(line, 1) == 1);
  CHECK(fills(*loaded));
  loaded.reset();
  CHECK_THROWS_AS(fills(hip_unified::on_device(0, {.always_use_kernels = true})), unsupported);
  CHECK(echoed(line, 1) == 1);
}

#ifdef SEAM_WITH_STANDIN_HIP

TEST_CASE("zero-copy memory is freed beside a kernel", "[channel]") {
  hip_channel_rig rig{zero_copy::require};
  auto line = open(rig, 1, plan::echo);
  CHECK(echoed(line, 1) == 1);
  use_memory(rig.policy, 1024);
  CHECK(echoed(line, 1) == 1);
}

TEST_CASE("a HIP device with a watchdog is refused", "[channel]") {
  hip_channel_rig rig;
  standin::settings().kernel_time_limit = true;
  CHECK_THROWS_AS(open(rig, 1, plan::echo), unsupported);
}

TEST_CASE("a lost device is an exception", "[channel]") {
  const testing::detail::reported_errors reported;
  hip_channel_rig rig;
  {
    auto line = open(rig, 1, std::nullopt);
    static_cast<void>(line.device_end());
    line.send({});
    standin::lose_device();
    CHECK_THROWS_WITH(line.receive(), Catch::Matchers::ContainsSubstring("failed with hipError"));
  }
  CHECK_THAT(testing::detail::reported_errors::take(),
             Catch::Matchers::ContainsSubstring("took 1 request"));
}

#endif

}  // namespace seam::test::channels
