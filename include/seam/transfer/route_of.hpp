#pragma once

#include <iterator>

#include <seam/shape/box_copy.hpp>
#include <seam/transfer/copy.hpp>

namespace seam {
namespace detail {

template <driver D>
route_info route_over_link([[maybe_unused]] const device_part<D>& device,
                           [[maybe_unused]] const host_part& host, [[maybe_unused]] bool upload) {
  if constexpr (staged_driver<D>) {
    const auto engine = root_of(device.range).default_engine();
    const char* const unmapped = page_cache_obstacle(engine, device, host, upload);
    if (unmapped == nullptr) return {copy_route::direct, "the device reads the page cache"};
    const auto [route, means, reason] = link_route_of(engine, device, host);
    return {route == staging_route::mapped   ? copy_route::host
            : route == staging_route::staged ? copy_route::staged
                                             : copy_route::direct,
            host.side.pages != nullptr ? unmapped : reason, means};
  } else if constexpr (in_host_memory<D>) {
    return {copy_route::host, "the policy's memory is the host's own", copy_means::cpu};
  } else {
    return {copy_route::host, "the policy has no staging engine, so its driver is given each run"};
  }
}

template <transfer_end From, transfer_end To>
route_info route_of_ends(const From& from, const To& to) {
  if constexpr (is_on_device<From> && is_on_device<To>) {
    return route_on_device(from, to);
  } else if constexpr (is_on_device<From>) {
    return route_over_link(from, to, false);
  } else if constexpr (is_on_device<To>) {
    return route_over_link(to, from, true);
  } else {
    return {copy_route::host, "neither end is on a device", copy_means::cpu};
  }
}

}  // namespace detail

/// The route and the means that a copy between two ends would take now, and why. It moves nothing.
/// @throws error if the driver fails when asked.
template <copy_end From, copy_end To>
[[nodiscard]] route_info route_of(From&& from, To&& to) {
  if (std::size(from) == 0 || std::size(to) == 0) {
    return {copy_route::device, "there is nothing to copy"};
  }
  route_info found;
  detail::with_end_at_rest(detail::end_of(from), [&](const auto& source) {
    detail::with_end_at_rest(detail::end_of(to), [&](const auto& target) {
      found = detail::route_of_ends(source, target);
    });
  });
  return found;
}

}  // namespace seam
