// The channel on CUDA: with kernels.cu on a GPU, and with host functions on the stand-in.
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include <seam/cuda.hpp>

#include "helpers.hpp"
#include "support/child_process.hpp"
#include "support/compute_sanitizer.hpp"
#include "support/sanitizers.hpp"
#include "support/stream_rig.hpp"

#ifdef SEAM_WITH_STANDIN_CUDA
#include "standin/control.hpp"
#endif

namespace seam::test::channels {

template <class Policy>
struct cuda_rig {
  template <class End>
  static void launch_on(cudaStream_t stream, const End& end, plan what) {
#ifdef SEAM_WITH_STANDIN_CUDA
    launch_on_host(cudaLaunchHostFunc, stream, [end, what] {
      End own = end;
      serve(own, what);
    });
#else
    launch_on_gpu(stream, end, what);
    cuda_api::check(cudaGetLastError(), "a test's launch");
#endif
  }

  template <class End>
  void launch(const End& end, plan what) const {
    launch_on(policy.queue(), end, what);
  }

  void wait_for_kernels() const { policy.finish(); }

  [[nodiscard]] auto hold() const { return hold_stream(cudaLaunchHostFunc, policy.queue()); }

  template <class Use>
  static void with_other_policies(Use use) {
    use(cuda_device::on_device(0));
    use(cuda_managed::on_device(0));
    use(Policy::on_device(0));
  }

  static Policy open_policy() {
    const char* const name = std::is_same_v<Policy, cuda_gdr> ? "cuda_gdr" : "cuda_pinned";
#ifdef SEAM_TEST_TSAN
    if (std::is_same_v<Policy, cuda_gdr>) {
      SKIP("ThreadSanitizer cannot pair a release and an acquire at two addresses of one word");
    }
#endif
#ifndef SEAM_WITH_STANDIN_CUDA
    static const Policy keeps_vulkan_open = open_or_skip<Policy>(name);
#endif
    return open_or_skip<Policy>(name);
  }

  Policy policy = open_policy();
};

using rigs = std::tuple<cuda_rig<cuda_gdr>, cuda_rig<cuda_pinned>>;

}  // namespace seam::test::channels

#include "cases.hpp"
#include "loss_cases.hpp"
#include "reuse_cases.hpp"
#include "stream_cases.hpp"

namespace seam::test::channels {

static_assert(!channel_backend<cuda_device> && !channel_backend<cuda_managed>);

TEST_CASE("non-coherent memory is refused, for a policy that works", "[channel]") {
  const auto policy =
      open_or_skip<cuda_gdr>("cuda_gdr", {.coherence = gdr_coherence::force_non_coherent});
  CHECK_THROWS_WITH((channel<int, int, cuda_gdr>{policy, 1}),
                    Catch::Matchers::ContainsSubstring("open it on cuda_pinned"));
}

#ifdef SEAM_WITH_STANDIN_CUDA

TEST_CASE("a GPU that reorders mapped writes is refused, for a policy that works", "[channel]") {
  const standin::scoped_machine older{{.orders_mapped_writes = false}};
  CHECK_THROWS_WITH((channel<int, int, cuda_gdr>{cuda_gdr::on_device(0), 1}),
                    Catch::Matchers::ContainsSubstring("open it on cuda_pinned"));
  CHECK_NOTHROW((channel<int, int, cuda_pinned>{cuda_pinned::on_device(0), 1}));
}

TEST_CASE("a GPU with a watchdog is refused, unless the user knows better", "[channel]") {
  const standin::scoped_machine display{{.kernel_time_limit = true}};
  const pool pooled{cuda_gdr::on_device(0)};
  CHECK_THROWS_AS((channel<int, int, pool<cuda_gdr>>{pooled, 1}), unsupported);
  cuda_rig<cuda_pinned> rig;
  CHECK_THROWS_WITH(open(rig, 1, plan::echo), Catch::Matchers::ContainsSubstring("watchdog"));
  channel_options options = patient;
  options.ignore_watchdog = true;
  auto line = open(rig, 1, plan::echo, options);
  CHECK(echoed(line, 1) == 1);
}

TEST_CASE("a device that is full of held memory says so", "[channel]") {
  using bytes = buffer<std::byte, cuda_device>;
  constexpr std::size_t unit = 1 << 16;
  const standin::scoped_machine tight{{.device_bytes = 16 * unit}};
  cuda_rig<cuda_pinned> rig;
  const auto gpu = cuda_device::on_device(0);
  std::optional line{open(rig, 1, plan::echo)};
  static_cast<void>(bytes{6 * unit, gpu});
  CHECK_THROWS_WITH((bytes{11 * unit, gpu}), Catch::Matchers::ContainsSubstring("last channel"));
  {
    const bytes with_no_room_to_grow{10 * unit, gpu};
    const bytes in_a_far_larger_block{unit, gpu};
  }
  CHECK(echoed(*line, 1) == 1);
  line.reset();
  CHECK_NOTHROW(bytes{16 * unit, gpu});
}

TEST_CASE("held memory serves only its own device and kind", "[channel]") {
  cuda_rig<cuda_pinned> rig;
  const auto line = open(rig, 1, plan::echo);
  const auto first = cuda_device::on_device(0);
  const std::set addresses{
      address_of_new(first, 4096),
      address_of_new(cuda_device::on_device(1), 4096),
      address_of_new(cuda_managed::on_device(0), 4096),
      address_of_new(cuda_pinned::on_device(0), 4096),
      address_of_new(cuda_gdr::on_device(0), 4096),
      address_of_new(cuda_gdr::on_device(0, {.coherence = gdr_coherence::force_non_coherent}),
                     4096)};
  CHECK(addresses.size() == 6);
  CHECK(addresses.contains(address_of_new(first, 4096)));
}

TEST_CASE("held releases are made when the last channel ends", "[channel]") {
  cuda_rig<cuda_gdr> rig;
  std::optional first{open(rig, 1, std::nullopt)};
  std::optional second{open(rig, 1, std::nullopt)};
  static_cast<void>(first->device_end());
  static_cast<void>(second->device_end());
  standin::reset_calls();
  static_cast<void>(buffer<int, cuda_gdr>{16, rig.policy});
  first.reset();
  CHECK(standin::calls("cudaFree*|cudaDestroyExternalMemory") == 0);
  second.reset();
  CHECK(standin::calls("cudaFreeHost") == 2);
  CHECK(standin::calls("cudaFree") == 3);
  CHECK(standin::calls("cudaDestroyExternalMemory") == 3);
}

#else

TEST_CASE("a kernel that faults is an exception", "[channel]") {
  skip_under_compute_sanitizer("would report the planted fault");
  cuda_rig<cuda_pinned> rig;
  const child_outcome outcome = in_child([&] {
    auto line = open(rig, 1, std::nullopt);
    launch_faulty(rig.policy.queue(), line.device_end());
    try {
      static_cast<void>(echoed(line, 1));
    } catch (const error& thrown) {
      std::fputs(thrown.code_name(), stdout);
    }
  });
  CHECK(outcome.signal == 0);
  CHECK_THAT(outcome.output, Catch::Matchers::ContainsSubstring("cudaErrorIllegalAddress"));
}

TEST_CASE("a kernel that was launched before runs beside a channel's", "[channel]") {
  cuda_rig<cuda_pinned> rig;
  const auto other = cuda_device::on_device(0);
  launch_idle(other.queue(), false);
  auto line = open(rig, 1, plan::echo);
  CHECK(echoed(line, 1) == 1);
  launch_idle(other.queue(), false);
  other.finish();
  CHECK(echoed(line, 1) == 1);
}

TEST_CASE("a call that must wait for the device ends at the kernel's limit", "[channel]") {
  cuda_rig<cuda_pinned> rig;
  const auto other = cuda_device::on_device(0);
  std::vector<int> array(1 << 16);
  std::optional pinned{pin(std::span{array}, other)};
  auto line = open(rig, 1, plan::echo, {.kernel_timeout = 200ms, .host_timeout = 20s});
  SECTION("a kernel's first launch") {
    const char* const loading = std::getenv("CUDA_MODULE_LOADING");
    if (loading != nullptr && loading == std::string_view{"EAGER"}) SKIP("nothing loads lazily");
    launch_idle(other.queue(), true);
    other.finish();
  }
  SECTION("the user's own cudaFree") { cuda_api::free_device(cuda_api::allocate_device(256)); }
  SECTION("the end of a pin") { pinned.reset(); }
  CHECK(failure_of([&] { return echoed(line, 1); }) == channel_failure::no_request);
}

#endif

}  // namespace seam::test::channels
