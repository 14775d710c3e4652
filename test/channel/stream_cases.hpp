#pragma once

// What a channel must do on CUDA and HIP, where many calls wait for every kernel on the device.
// A call that did so here would stall until the kernel gave up, and the next echo would throw.
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cstddef>
#include <optional>
#include <span>
#include <tuple>
#include <type_traits>
#include <vector>

#include <seam/seam.hpp>
#include <seam/testing/detail/reported_errors.hpp>

#include "helpers.hpp"
#include "support/compute_sanitizer.hpp"

namespace seam::test::channels {

/// Allocates, copies both ways, maps and frees.
template <class Policy>
void use_memory(const Policy& policy, std::size_t count) {
  const std::vector<int> written(count, 7);
  std::vector<int> read(count);
  buffer<int, Policy> data{count, policy};
  copy(written, data);
  copy(data, read);
  CHECK(bool{read == written});
  CHECK(data.map(read_only)[count - 1] == 7);
  const vector<int, Policy> container(count, policy);
}

TEMPLATE_LIST_TEST_CASE("memory is used and freed beside a kernel", "[channel]", rigs) {
  using policy_type = decltype(TestType::policy);
  TestType rig;
  std::optional<buffer<int, policy_type>> lent_earlier{std::in_place, 1024, rig.policy};
  static_cast<void>(lend(*lent_earlier, read_write));
  auto line = open(rig, 2, plan::echo);
  CHECK(echoed(line, 1) == 1);

  lent_earlier.reset();
  CHECK(echoed(line, 1) == 1);
  for (const std::size_t count : {std::size_t{16}, std::size_t{4} << 20U}) {
    use_memory(rig.policy, count);
    CHECK(echoed(line, 1) == 1);
    rig.with_other_policies([&](const auto& other) {
      use_memory(other, count);
      use_memory(pool{other}, count);
    });
    CHECK(echoed(line, 1) == 1);
  }
}

TEMPLATE_LIST_TEST_CASE("another queue fills, copies and streams beside a kernel", "[channel]",
                        rigs) {
  TestType rig;
  auto line = open(rig, 2, plan::echo);
  CHECK(echoed(line, 1) == 1);
  CHECK_FALSE(line.receive_for(5ms));  // Long enough for the host to ask after the kernel.
  rig.with_other_policies([&](const auto& other) {
    constexpr std::size_t n = 32;
    using policy_type = std::decay_t<decltype(other)>;
    buffer<int, policy_type> cube{n * n * n, other};
    const box<3> first{{n, n, n}, {0, 0, 0}, {n, n, 1}};
    const box<3> last{{n, n, n}, {0, 0, n - 1}, {n, n, 1}};
    fill(cube, 0);
    fill(cube.slice(last), 7);
    copy(cube.slice(last), cube.slice(first));
    CHECK(cube.map(read_only)[n] == 7);

    std::vector<int> array(1 << 20, 20);
    for_each_tile(other, std::tuple{tile_update{array, tiling<1>{array.size(), 1 << 18}}},
                  [](auto& tile) { ++tile.map(read_write)[0]; });
    CHECK(array[1 << 18] == 21);
    CHECK(echoed(line, 1) == 1);
  });
}

TEMPLATE_LIST_TEST_CASE("32 policies are opened beside a kernel", "[channel]", rigs) {
  TestType rig;
  auto line = open(rig, 2, plan::echo, {.kernel_timeout = 5s});
  std::vector<decltype(rig.policy)> opened;
  while (opened.size() < 32) {
    opened.push_back(decltype(rig.policy)::on_device(0));
    REQUIRE(echoed(line, 1) == 1);
  }
}

TEMPLATE_LIST_TEST_CASE("one channel ends beside another's kernel", "[channel]", rigs) {
  skip_under_compute_sanitizer("makes a wait for one kernel a wait for all");
  TestType rig;
  auto stays = open(rig, 2, plan::echo);
  CHECK(echoed(stays, 1) == 1);
  {
    const auto other = decltype(rig.policy)::on_device(0);
    channel<small, small, decltype(rig.policy)> goes{other, 2, patient};
    TestType::launch_on(other.queue(), goes.device_end(), plan::echo);
    CHECK(echoed(goes, 1) == 1);
  }
  CHECK(echoed(stays, 1) == 1);
}

TEMPLATE_LIST_TEST_CASE("pinning is refused beside a kernel", "[channel]", rigs) {
  TestType rig;
  std::vector<int> early(1 << 16);
  std::vector<int> late(1 << 20);
  const auto pinned_early = pin(std::span{early}, rig.policy);
  {
    auto line = open(rig, 2, plan::echo);
    CHECK_THROWS_AS(pin(std::span{late}, rig.policy), unsupported);
    CHECK(echoed(line, 1) == 1);
  }
  CHECK_NOTHROW(pin(std::span{late}, rig.policy));
}

TEMPLATE_LIST_TEST_CASE("a kernel behind a stalled queue hangs nothing", "[channel]", rigs) {
  const testing::detail::reported_errors reported;
  TestType rig;
  static_cast<void>(open(rig, 2, plan::echo));  // Loading the kernel would wait for the stall.
  std::optional line{open(rig, 2, std::nullopt, {.host_timeout = 20ms})};
  const auto let_go = rig.hold();
  rig.launch(line->device_end(), plan::echo);
  CHECK(failure_of([&] { return line->receive(); }) == channel_failure::never_started);
  line.reset();
  let_go();
  rig.policy.finish();  // The kernel finds its memory, and the channel closed.
  CHECK_THAT(testing::detail::reported_errors::take(),
             Catch::Matchers::ContainsSubstring("never freed"));
}

}  // namespace seam::test::channels
