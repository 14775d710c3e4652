#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>

#include <seam/cuda/detail/vulkan_instance.hpp>
#include <seam/memory/error.hpp>

namespace seam::detail {

using device_uuid = std::array<std::uint8_t, VK_UUID_SIZE>;

inline constexpr auto exported_handle = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
inline constexpr VkBufferUsageFlags exported_usage =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

/// What Vulkan says about one physical device.
struct vulkan_adapter {
  VkPhysicalDevice handle = nullptr;
  std::string name;
  device_uuid uuid{};
  VkPhysicalDeviceLimits limits{};
  VkPhysicalDeviceMemoryProperties memory{};
  bool dedicated_only = false;  ///< Exported memory must be tied to a buffer.

  vulkan_adapter(const vulkan_instance& vulkan, VkPhysicalDevice device) : handle{device} {
    auto identity = vulkan_structure<VkPhysicalDeviceIDProperties>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES);
    auto general = vulkan_structure<VkPhysicalDeviceProperties2>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2);
    general.pNext = &identity;
    vulkan.function<PFN_vkGetPhysicalDeviceProperties2>("vkGetPhysicalDeviceProperties2")(device,
                                                                                          &general);
    vulkan.function<PFN_vkGetPhysicalDeviceMemoryProperties>("vkGetPhysicalDeviceMemoryProperties")(
        device, &memory);
    name = general.properties.deviceName;
    limits = general.properties.limits;
    std::memcpy(uuid.data(), identity.deviceUUID, uuid.size());
  }

  /// The device with this UUID, the only name that CUDA and Vulkan share.
  /// @throws unsupported if there is none, or if it cannot export memory.
  static vulkan_adapter find(const vulkan_instance& vulkan, const device_uuid& wanted) {
    std::string others;
    for (VkPhysicalDevice device : vulkan.devices()) {
      vulkan_adapter adapter{vulkan, device};
      if (adapter.uuid == wanted) {
        adapter.require_export(vulkan);
        return adapter;
      }
      others += (others.empty() ? "" : ", ") + adapter.name;
    }
    throw unsupported{"Vulkan does not list this CUDA device (it lists " +
                      (others.empty() ? "none" : others) +
                      "); install NVIDIA's Vulkan driver or point VK_DRIVER_FILES at its "
                      "nvidia_icd.json, or use cuda_device"};
  }

 private:
  void require_export(const vulkan_instance& vulkan) {
    bool listed = false;
    for (const VkExtensionProperties& extension :
         vulkan.list<VkExtensionProperties, PFN_vkEnumerateDeviceExtensionProperties>(
             "vkEnumerateDeviceExtensionProperties", handle, nullptr)) {
      listed |= std::strcmp(extension.extensionName, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME) == 0;
    }
    auto question = vulkan_structure<VkPhysicalDeviceExternalBufferInfo>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO);
    question.usage = exported_usage;
    question.handleType = exported_handle;
    auto answer =
        vulkan_structure<VkExternalBufferProperties>(VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES);
    vulkan.function<PFN_vkGetPhysicalDeviceExternalBufferProperties>(
        "vkGetPhysicalDeviceExternalBufferProperties")(handle, &question, &answer);
    const auto features = answer.externalMemoryProperties.externalMemoryFeatures;
    if (!listed || (features & VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT) == 0) {
      throw unsupported{name + " cannot export memory through " +
                        VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME +
                        "; update the driver, or use cuda_device"};
    }
    dedicated_only = (features & VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT) != 0;
  }
};

}  // namespace seam::detail
