#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <optional>
#include <span>
#include <type_traits>

#include <seam/memory/detail/loan_claim.hpp>
#include <seam/memory/device_slice.hpp>
#include <seam/shape/box_copy.hpp>
#include <seam/shape/detail/run_pairs.hpp>

// Copies between two regions that do not pass through the host. The caller holds the claims.
namespace seam::detail {

/// Whether the host can use the device's addresses, under any adaptors.
template <driver D>
inline constexpr bool in_host_memory = driver_traits<
    std::remove_reference_t<decltype(driver_traits<D>::root(std::declval<D&>()))>>::transparent;

template <driver D>
  requires in_host_memory<D>
std::byte* host_address(const region<D>& of) noexcept {
  return of.target->owner.driver.device(of.target->memory) + of.offset;
}

template <driver D>
  requires driver_traits<D>::copies_boxes
auto copy_end_of(const region<D>& of) noexcept {
  auto end = of.target->owner.driver.copy_end(of.target->memory);
  end.offset += of.offset;
  if constexpr (requires { end.aside; }) end.aside = of.already_claimed;
  return end;
}

/// Two drivers of one API, which may be able to copy between their memories.
template <class From, class To>
concept same_api = requires(const region<From>& from, const region<To>& to) {
  { copy_end_of(from) } -> std::same_as<decltype(copy_end_of(to))>;
};

template <driver D>
auto& root_of(const region<D>& part) noexcept {
  return driver_traits<D>::root(part.target->owner.driver);
}

template <driver From, driver To>
bool same_policy(const region<From>& from, const region<To>& to) noexcept {
  return static_cast<const void*>(&from.target->owner) == &to.target->owner;
}

template <driver From, driver To>
route_info route_between(const region<From>& from, const region<To>& to) {
  if constexpr (same_api<From, To>) {
    return root_of(to).route(copy_end_of(to), copy_end_of(from));
  } else if constexpr (in_host_memory<From> && in_host_memory<To>) {
    return {copy_route::device, "both are in host memory, whose device is the CPU",
            copy_means::cpu};
  } else {
    if (driver_traits<To>::copies && same_policy(from, to)) {
      return {copy_route::device, "both are of one policy"};
    }
    return {copy_route::host, "no one API reaches the memory of both policies"};
  }
}

/// Whether a copy between the two takes a route that does not pass through the host.
template <driver From, driver To>
bool stays_on_device(const region<From>& from, const region<To>& to) {
  if (route_between(from, to).route == copy_route::host) return false;
  // Only the user's thread may enqueue on the user's queue, so a worker needs another.
  if constexpr (same_api<From, To>) {
    if constexpr (requires { copy_end_of(to).aside; }) return true;
  }
  return !to.already_claimed || driver_traits<To>::synchronous;
}

/// One region that holds two of a buffer whose claims would overlap; otherwise nothing.
template <driver D>
std::optional<region<D>> covering(const region<D>& a, const region<D>& b) noexcept {
  if (a.target != b.target || a.lent || b.lent) return std::nullopt;
  if (!a.bytes_used().meets(b.bytes_used())) return std::nullopt;
  const std::size_t begin = std::min(a.offset, b.offset);
  const std::size_t bytes = std::max(a.offset + a.bytes, b.offset + b.bytes) - begin;
  return region<D>{a.target, begin, bytes};
}

inline void copy_in_host_memory(std::byte* to, const std::byte* from,
                                std::span<const box_copy> boxes) noexcept {
  for (const box_copy& each : boxes) {
    each.for_each_row([&](std::size_t target, std::size_t source) {
      std::memcpy(to + target, from + source, each.row_bytes);
    });
  }
}

/// Tells the capture observer of a copy on the device, which may be about to be recorded.
/// @throws unsupported if it can neither be recorded nor run now.
template <driver From, driver To>
void record_both(const region<From>& from, const region<To>& to, source_site where) {
  using observer = std::conditional_t<is_observed<From>, observer_of<From>, observer_of<To>>;
  observer::record_copy(from, to, where,
                        [&] { return route_between(from, to).route == copy_route::peer; });
}

/// Enqueues `boxes`, whose offsets count from the start of each region. The route is not `host`.
template <driver From, driver To>
void copy_on_device(const region<From>& from, const region<To>& to,
                    std::span<const box_copy> boxes) {
  if constexpr (std::is_same_v<From, To> && driver_traits<To>::copies) {
    const bool one_run = boxes.size() == 1 && boxes[0].rows == 1;
    if (same_policy(from, to) && ((one_run && !to.already_claimed) || !same_api<From, To>)) {
      for (const box_copy& each : boxes) {
        each.for_each_row([&](std::size_t target, std::size_t source) {
          to.target->owner.driver.copy(to.target->memory, to.offset + target, from.target->memory,
                                       from.offset + source, each.row_bytes);
        });
      }
      return;
    }
  }
  if constexpr (same_api<From, To>) {
    root_of(to).copy_boxes(copy_end_of(to), copy_end_of(from), boxes);
  } else if constexpr (in_host_memory<From> && in_host_memory<To>) {
    copy_in_host_memory(host_address(to), host_address(from), boxes);
  }
}

/// Two regions of an API that has a copy kernel.
template <class From, class To>
concept share_copy_kernel =
    same_api<From, To> && requires(const region<To>& to, const block_copy& blocks) {
      root_of(to).copy_blocks(copy_end_of(to), copy_end_of(to), blocks);
    };

/// The route between two parts, with the means if it stays on the device.
template <driver From, driver To>
route_info route_on_device(const device_part<From>& from, const device_part<To>& to) {
  const route_info whole = route_between(from.range, to.range);
  if constexpr (share_copy_kernel<From, To>) {
    const bool scattered = from.shape.blocks() != nullptr || to.shape.blocks() != nullptr;
    if (whole.route == copy_route::host || !scattered ||
        !has_many_short_runs(from.shape, to.shape, long_run_within_device)) {
      return whole;
    }
    const char* obstacle = not_a_block_copy(from.shape, to.shape);
    if (obstacle == nullptr) {
      obstacle =
          root_of(to.range).cannot_copy_blocks(copy_end_of(to.range), copy_end_of(from.range));
    }
    if (obstacle != nullptr) return {whole.route, obstacle};
    return {whole.route, "a kernel moves the many short blocks on the device", copy_means::kernel};
  } else {
    return whole;
  }
}

/// Enqueues the copy between two parts. The route is not `host`.
template <driver From, driver To>
void copy_on_device(const device_part<From>& from, const device_part<To>& to) {
  const auto enqueue = [&](std::span<const box_copy> boxes) {
    copy_on_device(from.range, to.range, boxes);
  };
  const std::size_t bytes = to.shape.bytes();
  if (from.shape.dense() && to.shape.dense()) {
    const box_copy run{{to.shape.begin()}, {from.shape.begin()}, bytes};
    return enqueue({&run, 1});
  }
  if (from.shape.blocks() == nullptr && to.shape.blocks() == nullptr) {
    return enqueue(plan_copy(from.shape, to.shape));
  }
  if constexpr (share_copy_kernel<From, To>) {
    if (route_on_device(from, to).means == copy_means::kernel) {
      return root_of(to.range).copy_blocks(copy_end_of(to.range), copy_end_of(from.range),
                                           block_copy_of({to.shape}, {from.shape}, bytes));
    }
  }
  for_each_run_batch({to.shape}, {from.shape}, bytes, enqueue);
}

}  // namespace seam::detail
