#pragma once

#include <concepts>
#include <cstddef>
#include <span>

#include <seam/shape/block_copy.hpp>
#include <seam/shape/box_copy.hpp>
#include <seam/shape/detail/run_pairs.hpp>
#include <seam/transfer/detail/host_side.hpp>
#include <seam/transfer/staging_link.hpp>
#include <seam/transfer/staging_options.hpp>

// Chooses how a copy between a host side and a device crosses the link.
namespace seam::detail {

template <class Link>
concept has_copy_kernel =
    requires(Link& link, const typename Link::address& device, std::byte* host,
             const block_copy& blocks) { link.copy_blocks(device, host, blocks); };

template <class Link>
concept has_batched_dma =
    requires(Link& link, const typename Link::address& device, std::byte* host,
             std::span<const box_copy> runs) { link.copy_runs(device, host, runs); };

/// On the mapped route the engine does not take the copy, and the CPU makes it.
struct link_route {
  staging_route route = staging_route::mapped;
  copy_means means = copy_means::cpu;
  const char* reason = "";
};

/// The route of one copy. `forced` is the engine's setting.
template <staging_link Link>
class link_router {
 public:
  link_router(const typename Link::endpoint& endpoint, staging_route forced,
              const typename Link::address& device) noexcept
      : endpoint_{endpoint}, forced_{forced}, device_{device} {}

  [[nodiscard]] link_route choose(const host_part& host, const box_shape& on_device) const {
    if (host.side.host == nullptr && !host.side.stageable) {
      return {.reason = "the source is not self_contained, so one thread calls it for each piece"};
    }
    if (endpoint_.single_threaded()) return {.reason = "the driver takes only one thread"};
    if (forced_ == staging_route::mapped) {
      return {.reason = "the policy's memory is the host's own, or its route is set to mapped"};
    }
    const bool scattered = host.shape.blocks() != nullptr || on_device.blocks() != nullptr;
    if (host.side.host == nullptr) {
      return staged(on_device, "threads read, write or convert the data in pinned memory");
    }
    if (host.shape.blocks() == nullptr && !host.shape.dense()) {
      return staged(on_device, "threads pack the rows through pinned memory");
    }
    const std::span memory{host.side.host + host.shape.begin(),
                           host.shape.end() - host.shape.begin()};
    if (forced_ == staging_route::staged ||
        (forced_ == staging_route::automatic && !is_reached(memory))) {
      return staged(on_device, "the host's memory is pageable, so it passes through pinned memory");
    }
    if (!scattered)
      return {staging_route::direct, copy_means::dma, "the device reaches the memory"};
    if (!has_many_short_runs(host.shape, on_device, long_run_across_link)) {
      return {staging_route::direct, dma, "the device reaches the memory, in few or long runs"};
    }
    const char* const obstacle = kernel_obstacle(host.shape, on_device, memory);
    if (obstacle == nullptr) {
      return {staging_route::direct, copy_means::kernel,
              "the device reaches the memory, and a kernel moves the many short blocks"};
    }
    // Packing helps only if it leaves the link with longer runs, or with blocks for the kernel.
    const link_route packed = staged(on_device, "threads pack the blocks through pinned memory");
    const bool helps = host.shape.blocks() != nullptr &&
                       (on_device.blocks() == nullptr || packed.means == copy_means::kernel);
    return helps ? packed : link_route{staging_route::direct, dma, obstacle};
  }

 private:
  static constexpr copy_means dma =
      has_batched_dma<Link> ? copy_means::batched_dma : copy_means::dma;

  [[nodiscard]] bool is_reached(std::span<const std::byte> memory) const {
    return endpoint_.route_for(memory) == staging_route::direct;
  }

  /// The ring holds the packed bytes, so only the device's shape matters to the link.
  [[nodiscard]] link_route staged(const box_shape& on_device, const char* reason) const {
    if (on_device.blocks() == nullptr) return {staging_route::staged, copy_means::dma, reason};
    const box_shape packed = on_device.packed();
    if (!has_many_short_runs(packed, on_device, long_run_across_link)) {
      return {staging_route::staged, dma, reason};
    }
    if (const char* const obstacle = kernel_obstacle(packed, on_device, {})) {
      return {staging_route::staged, dma, obstacle};
    }
    return {staging_route::staged, copy_means::kernel,
            "threads pack the data through pinned memory, and a kernel moves the many short blocks "
            "on the device"};
  }

  /// Null if a kernel can make the copy. `memory` is empty for the ring.
  [[nodiscard]] const char* kernel_obstacle([[maybe_unused]] const box_shape& on_host,
                                            [[maybe_unused]] const box_shape& on_device,
                                            [[maybe_unused]] std::span<std::byte> memory) const {
    if constexpr (has_copy_kernel<Link>) {
      if (const char* const misfit = not_a_block_copy(on_host, on_device)) return misfit;
      // The user may force the direct route on pageable memory, which only the driver reaches.
      const bool in_reach =
          Link::kernels_reach_host
              ? memory.empty() || forced_ != staging_route::direct || is_reached(memory)
              : on_host.dense();
      return in_reach ? endpoint_.cannot_copy_blocks(device_)
                      : "the copy kernel does not reach the host's memory";
    } else {
      return "the engine's link has no copy kernel";
    }
  }

  const typename Link::endpoint& endpoint_;
  staging_route forced_;
  const typename Link::address& device_;
};

}  // namespace seam::detail
