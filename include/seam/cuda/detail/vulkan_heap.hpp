#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <utility>

#include <seam/cuda/detail/vulkan_buffer.hpp>
#include <seam/cuda/detail/vulkan_device.hpp>
#include <seam/cuda/gdr_options.hpp>
#include <seam/memory/error.hpp>

namespace seam::detail {

/// The device-local, host-visible, exportable memory of one device.
struct vulkan_heap {
  std::shared_ptr<vulkan_device> device;
  std::uint32_t type = 0;
  std::size_t bytes = 0;
  std::size_t atom = 1;  ///< The unit of flushing and invalidating; 1 when coherent.
  bool coherent = true;
  bool dedicated = false;

  /// @throws unsupported if the device has no such memory.
  vulkan_heap(std::shared_ptr<vulkan_device> owner, gdr_coherence wish) : device{std::move(owner)} {
    const vulkan_buffer sample{*device, 1};
    const VkPhysicalDeviceMemoryProperties& memory = device->adapter.memory;
    constexpr VkMemoryPropertyFlags mappable =
        VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
    bool best_is_coherent = false;
    for (std::uint32_t candidate = 0; candidate < memory.memoryTypeCount; ++candidate) {
      const auto [flags, heap] = memory.memoryTypes[candidate];
      if ((flags & mappable) != mappable) continue;
      // NVIDIA exports its mappable type but does not list it for exported buffers, so a buffer's
      // word counts only where the memory must be tied to one.
      if (sample.dedicated && (sample.needs.memoryTypeBits >> candidate & 1U) == 0) continue;
      const std::pair<bool, std::size_t> merit{(flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0,
                                               memory.memoryHeaps[heap].size};
      if (merit <= std::pair{best_is_coherent, bytes}) continue;
      std::tie(best_is_coherent, bytes) = merit;
      type = candidate;
    }
    if (bytes == 0) {
      throw unsupported{device->adapter.name +
                        " has no memory that the CPU can map and CUDA can import; use cuda_device"};
    }
    if (wish == gdr_coherence::require && !best_is_coherent) {
      throw unsupported{"the mappable memory of " + device->adapter.name +
                        " is not coherent; use gdr_coherence::prefer, which flushes it for you"};
    }
    coherent = best_is_coherent && wish != gdr_coherence::force_non_coherent;
    if (!coherent) atom = device->adapter.limits.nonCoherentAtomSize;
    dedicated = sample.dedicated;
  }
};

}  // namespace seam::detail
