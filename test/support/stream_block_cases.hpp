#pragma once

// What CUDA and HIP add to block_cases.hpp: captures, channels, and loading the kernel.
#include <catch2/catch_test_macros.hpp>

#include <memory>
#include <optional>
#include <string_view>

#include <seam/channel/detail/release_hold.hpp>
#include <seam/runtime/stream_link.hpp>

#include "support/block_cases.hpp"

#if defined(SEAM_WITH_STANDIN_CUDA) || defined(SEAM_WITH_STANDIN_HIP)
#include "standin/control.hpp"
#endif

namespace seam::test::blocks {

template <class B>
using link_of = stream_link<typename B::driver_type::api>;

template <class B>
typename link_of<B>::endpoint endpoint_of(const B& policy) {
  return {policy.driver().place(), policy.queue()};
}

/// The kernel is loaded during the capture, and the numbers are gone before the launch.
template <class B>
void check_capture(const B& policy) {
  using api = typename B::driver_type::api;
  std::optional<trial> data{std::in_place, shape{24, 1200}, true, true};
  const bytes before = data->before;
  const bytes after = data->after;
  raw_memory to{policy.driver(), before};
  raw_memory from{policy.driver(), data->source};
  const typename api::scope inside{policy.driver().place()};
  api::begin_capture(policy.queue());
  policy.driver().copy_blocks(to.end(), from.end(), data->copy());
  const auto graph = api::end_capture(policy.queue());
  data.reset();
  CHECK(policy.driver().cannot_copy_blocks(to.end(), from.end()) == nullptr);
  CHECK(to.holds(before));
  api::launch(graph, policy.queue());
  CHECK(to.holds(after));
  api::destroy_graph(graph);
}

template <class B>
void check_hooks_of(const B& policy) {
  check_capture(policy);
  check_hook(policy.driver(), policy.driver(), shapes());
  check_hook_in_place(policy.driver());
}

/// A `release_hold` stands for a channel's kernel. The policy is the only one of its device.
template <class B>
void check_beside_a_channel(const B& policy) {
  const auto endpoint = endpoint_of(policy);
  {
    const detail::release_hold channel;
    endpoint.load_block_kernel();
    check_link<link_of<B>>(policy.driver(), endpoint, shapes(true));
    check_hook(policy.driver(), policy.driver(), {{7, 300, 3, 5}}, false);
    const char* const reason = endpoint.cannot_copy_blocks(nullptr);
    REQUIRE(reason != nullptr);
    CHECK(std::string_view{reason}.find("channel") != std::string_view::npos);
  }
  CHECK(endpoint.cannot_copy_blocks(nullptr) == nullptr);
  endpoint.load_block_kernel();
  const detail::release_hold channel;
  check_hook(policy.driver(), policy.driver(), {{7, 300, 3, 5}});
}

#if defined(SEAM_WITH_STANDIN_CUDA) || defined(SEAM_WITH_STANDIN_HIP)

template <class B>
void check_one_kernel_for_a_device() {
  std::optional<detail::release_hold> channel;
  {
    const B first = B::on_device(0);
    const B second = B::on_device(0);
    const B elsewhere = B::on_device(1);
    CHECK(standin::live_handles("module") == 0);
    standin::reset_calls();
    check_hook(first.driver(), second.driver(), {{16, 501}});
    check_hook(second.driver(), first.driver(), {{16, 500}});
    CHECK(standin::calls("cuLaunchKernel|hipModuleLaunchKernel") == 5);
    CHECK(standin::live_handles("module") == 1);
    check_hook(elsewhere.driver(), elsewhere.driver(), {{16, 5}});
    CHECK(standin::live_handles("module") == 2);

    raw_memory here{first.driver(), bytes(1)};
    raw_memory there{elsewhere.driver(), bytes(1)};
    REQUIRE(first.driver().route(here.end(), there.end()).route == copy_route::peer);
    check_hook(first.driver(), elsewhere.driver(), {{16, 5}}, false);
    channel.emplace();
  }
  CHECK(standin::live_handles("module") == 2);
  channel.reset();
  CHECK(standin::live_handles("module") == 0);
}

/// `call` is one of those that load the kernel.
template <class B>
void check_failed_load(const char* call) {
  CAPTURE(call);
  {
    const B policy = B::on_device(0);
    const auto endpoint = endpoint_of(policy);
    standin::reset_calls();
    standin::fail_call(1, call);
    endpoint.load_block_kernel();
    CHECK(standin::stop_failing() == call);
    CHECK(endpoint.cannot_copy_blocks(nullptr) != nullptr);
    check_link<link_of<B>>(policy.driver(), endpoint, {{7, 33, 3, 5}});
    check_hook(policy.driver(), policy.driver(), {{7, 256, 3, 5}}, false);
    CHECK(standin::calls(call) == 1);
  }
  CHECK(standin::live_handles("module") == 0);
}

#endif

}  // namespace seam::test::blocks
