#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include <seam/channel/detail/channel_memory.hpp>
#include <seam/channel/detail/release_hold.hpp>
#include <seam/runtime/api_allocation.hpp>
#include <seam/runtime/detail/api_handle.hpp>
#include <seam/runtime/detail/runtime_exit.hpp>

namespace seam::detail {

/// CUDA enlarges its table of streams in steps, and each step waits for every kernel, so it would
/// hang beside a channel's. Creating and destroying streams before that kernel starts enlarges the
/// table early.
template <stream_api Api>
void reserve_streams(const typename Api::place& place) {
  unless_held([&] {
    std::array<owned_stream<Api>, 64> spare;
    for (owned_stream<Api>& each : spare) each = {place, Api::create_stream()};
  });
}

/// A channel with both inboxes in one `api_allocation` of pinned memory, which kernels know by the
/// host's address. Needs a scope.
template <class Allocation, class Place>
channel_memory pinned_channel(const Place& place, const channel_layout& layout) {
  const auto owner = std::make_shared<Allocation>(place, layout.total_bytes());
  channel_memory made = channel_memory::at(owner->get(), layout, owner);
  made.frees_wait = true;
  made.unmapped = &runtimes_closed;
  return made;
}

}  // namespace seam::detail
