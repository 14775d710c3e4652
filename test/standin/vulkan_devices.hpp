#pragma once

#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

#include "simulator.hpp"

struct VkPhysicalDevice_T {
  VkInstance instance = nullptr;
  int ordinal = 0;  ///< CUDA's number for this device.
};

// What the stand-in Vulkan loader says about its devices.
namespace standin::vulkan {

inline constexpr std::string_view export_extension = VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME;
/// The types before it are only device-local and only host-visible.
inline constexpr std::uint32_t mappable_type = 2;

template <class T>
T* chained(const void* head, VkStructureType type) {
  auto* link = static_cast<const VkBaseOutStructure*>(head)->pNext;
  while (link != nullptr && link->sType != type) link = link->pNext;
  return reinterpret_cast<T*>(link);
}

template <class T>
VkResult enumerate(const std::vector<T>& all, std::uint32_t* count, T* out) {
  const auto size = static_cast<std::uint32_t>(all.size());
  *count = out == nullptr ? size : std::min(*count, size);
  if (out != nullptr) std::copy_n(all.begin(), *count, out);
  return *count < size ? VK_INCOMPLETE : VK_SUCCESS;
}

inline VkResult instance_version(std::uint32_t* version) {
  *version = VK_API_VERSION_1_2;
  return VK_SUCCESS;
}

inline VkResult extensions(VkPhysicalDevice, const char*, std::uint32_t* count,
                           VkExtensionProperties* out) {
  std::vector<VkExtensionProperties> all{{VK_KHR_MAINTENANCE_1_EXTENSION_NAME, 1}};
  if (settings().external_memory_extension) {
    all.push_back({VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME, 1});
  }
  return enumerate(all, count, out);
}

inline void properties(VkPhysicalDevice, VkPhysicalDeviceProperties* out) {
  *out = {};
  out->apiVersion = VK_API_VERSION_1_2;
  out->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  std::strcpy(out->deviceName, "stand-in Vulkan device");
  out->limits.nonCoherentAtomSize = settings().atom;
  out->limits.minMemoryMapAlignment = 4096;
  out->limits.maxMemoryAllocationCount = settings().max_vulkan_allocations;
}

inline void properties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2* out) {
  properties(device, &out->properties);
  if (auto* id = chained<VkPhysicalDeviceIDProperties>(
          out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES)) {
    const auto uuid = gpu::uuid(settings().uuids_match ? device->ordinal : -1);
    std::copy(uuid.begin(), uuid.end(), id->deviceUUID);
  }
  if (auto* limits = chained<VkPhysicalDeviceMaintenance3Properties>(
          out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES)) {
    limits->maxMemoryAllocationSize = settings().device_bytes;
  }
}

inline void memory_properties(VkPhysicalDevice, VkPhysicalDeviceMemoryProperties* out) {
  constexpr VkFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr VkFlags visible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
  constexpr VkFlags coherent = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  *out = {};
  out->memoryTypeCount = out->memoryHeapCount = settings().mappable_bytes == 0 ? 2 : 3;
  out->memoryHeaps[0] = {settings().device_bytes, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT};
  out->memoryHeaps[1] = {settings().device_bytes, 0};
  out->memoryHeaps[2] = {settings().mappable_bytes, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT};
  out->memoryTypes[0] = {local, 0};
  out->memoryTypes[1] = {visible | coherent, 1};
  out->memoryTypes[mappable_type] = {local | visible | (settings().coherent ? coherent : 0), 2};
}

inline void queue_families(VkPhysicalDevice, std::uint32_t* count, VkQueueFamilyProperties* out) {
  enumerate({{VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT, 1, 0, {1, 1, 1}}}, count, out);
}

inline void external_buffer_properties(VkPhysicalDevice,
                                       const VkPhysicalDeviceExternalBufferInfo* info,
                                       VkExternalBufferProperties* out) {
  VkFlags features = 0;
  if (settings().exportable) features |= VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT;
  if (settings().dedicated_only) features |= VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT;
  out->externalMemoryProperties = {features, 0, static_cast<VkFlags>(info->handleType)};
}

}  // namespace standin::vulkan
