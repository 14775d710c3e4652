// A Vulkan loader with the simulator's devices behind it. A program that links it finds it again
// when it opens libvulkan.so.1, because that is its soname.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <string_view>
#include <vector>

#include "simulator.hpp"
#include "vulkan_devices.hpp"

using namespace standin;
using namespace standin::vulkan;

struct VkInstance_T {
  std::atomic<int> devices{0};
  std::vector<VkPhysicalDevice_T> physical;
};

struct VkDevice_T {
  VkPhysicalDevice physical = nullptr;
  bool can_export = false;
  std::atomic<unsigned> allocations{0};
  std::atomic<int> buffers{0};
  std::atomic<VkDeviceSize> mappable_used{0};
};

struct VkBuffer_T {
  VkDeviceSize bytes = 0;
};

struct VkDeviceMemory_T {
  int file = -1;
  std::size_t bytes = 0;
  std::uint32_t type = 0;
  bool exportable = false;
  bool dedicated = false;
  std::byte* device = nullptr;
  std::byte* host = nullptr;  ///< While mapped. Not `device` unless the memory is coherent.
};

namespace {

VkResult broken(const char* rule, VkResult result = VK_ERROR_UNKNOWN) {
  violation(std::string{"Vulkan: "} + rule);
  return result;
}

std::byte* map_pages(std::size_t bytes, int file) {
  const int sharing = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
  return static_cast<std::byte*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, sharing, file, 0));
}

VkResult create_instance(const VkInstanceCreateInfo*, const VkAllocationCallbacks*,
                         VkInstance* instance) {
  if (settings().devices == 0) return VK_ERROR_INCOMPATIBLE_DRIVER;
  *instance = new VkInstance_T;
  // Last to first, behind one that CUDA does not have: only the UUID finds the right device.
  for (int device = settings().devices; device >= 0; --device) {
    (*instance)->physical.push_back({*instance, device});
  }
  count_handle("vulkan_instance", 1);
  return VK_SUCCESS;
}

void destroy_instance(VkInstance instance, const VkAllocationCallbacks*) {
  if (instance == nullptr) return;
  if (instance->devices != 0) broken("an instance is destroyed before its devices");
  delete instance;
  count_handle("vulkan_instance", -1);
}

VkResult physical_devices(VkInstance instance, std::uint32_t* count, VkPhysicalDevice* out) {
  std::vector<VkPhysicalDevice> all;
  all.reserve(instance->physical.size());
  for (auto& device : instance->physical) all.push_back(&device);
  return enumerate(all, count, out);
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks*, VkDevice* device) {
  if (info->queueCreateInfoCount == 0) return broken("a device needs a queue");
  const auto* names = info->ppEnabledExtensionNames;
  const bool exports = std::count(names, names + info->enabledExtensionCount, export_extension) > 0;
  if (exports && !settings().external_memory_extension) return VK_ERROR_EXTENSION_NOT_PRESENT;
  *device = new VkDevice_T{physical, exports};
  ++physical->instance->devices;
  count_handle("vulkan_device", 1);
  return VK_SUCCESS;
}

void destroy_device(VkDevice device, const VkAllocationCallbacks*) {
  if (device == nullptr) return;
  if (device->allocations != 0 || device->buffers != 0) broken("a device dies before its objects");
  --device->physical->instance->devices;
  delete device;
  count_handle("vulkan_device", -1);
}

VkResult create_buffer(VkDevice device, const VkBufferCreateInfo* info,
                       const VkAllocationCallbacks*, VkBuffer* buffer) {
  if (info->size == 0) return broken("a buffer of size 0");
  *buffer = new VkBuffer_T{info->size};
  ++device->buffers;
  count_handle("vulkan_buffer", 1);
  return VK_SUCCESS;
}

void destroy_buffer(VkDevice device, VkBuffer buffer, const VkAllocationCallbacks*) {
  if (buffer == nullptr) return;
  delete buffer;
  --device->buffers;
  count_handle("vulkan_buffer", -1);
}

// The size is a multiple of 16 only, so that an allocation can end inside an atom.
void requirements(VkDevice, VkBuffer buffer, VkMemoryRequirements* out) {
  *out = {(buffer->bytes + 15) / 16 * 16, 16, ~0U};
}

void requirements2(VkDevice device, const VkBufferMemoryRequirementsInfo2* info,
                   VkMemoryRequirements2* out) {
  requirements(device, info->buffer, &out->memoryRequirements);
  if (auto* dedicated = chained<VkMemoryDedicatedRequirements>(
          out, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS)) {
    dedicated->prefersDedicatedAllocation = settings().dedicated_only;
    dedicated->requiresDedicatedAllocation = settings().dedicated_only;
  }
}

VkResult allocate(VkDevice device, const VkMemoryAllocateInfo* info, const VkAllocationCallbacks*,
                  VkDeviceMemory* memory) {
  const auto* own = chained<VkMemoryDedicatedAllocateInfo>(
      info, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO);
  const bool dedicated = own != nullptr && own->buffer != nullptr;
  const bool exported =
      chained<VkExportMemoryAllocateInfo>(info, VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO);
  const std::size_t bytes = info->allocationSize;
  if (bytes == 0) return broken("an allocation of size 0");
  if (info->memoryTypeIndex != mappable_type) return broken("not the mappable device memory type");
  if (bytes > settings().mappable_bytes) return broken("an allocation larger than its heap");
  if (exported && !settings().exportable) return broken("this memory cannot be exported");
  if (exported && settings().dedicated_only && !dedicated) return broken("it must be dedicated");
  if (device->allocations >= settings().max_vulkan_allocations) {
    return broken("more than maxMemoryAllocationCount allocations", VK_ERROR_TOO_MANY_OBJECTS);
  }
  if (bytes > settings().mappable_bytes - device->mappable_used) {
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  }
  const int file = memfd_create("stand-in GPU memory", MFD_CLOEXEC);
  if (file < 0 || ftruncate(file, static_cast<off_t>(bytes)) != 0) {
    close(file);
    return VK_ERROR_OUT_OF_HOST_MEMORY;
  }
  *memory = new VkDeviceMemory_T{file,     bytes,     info->memoryTypeIndex,
                                 exported, dedicated, map_pages(bytes, file)};
  fill_with_poison((*memory)->device, bytes);
  gpu::offer_export(file, device->physical->ordinal, bytes, dedicated);
  ++device->allocations;
  device->mappable_used += bytes;
  count_handle("vulkan_memory", 1);
  return VK_SUCCESS;
}

VkResult bind(VkDevice, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset) {
  return offset + buffer->bytes <= memory->bytes ? VK_SUCCESS : broken("the buffer does not fit");
}

VkResult map(VkDevice, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize, VkFlags,
             void** address) {
  if (memory->host != nullptr) return broken("the memory is mapped already");
  memory->host = settings().coherent ? memory->device : map_pages(memory->bytes, -1);
  if (!settings().coherent) fill_with_poison(memory->host, memory->bytes);
  *address = memory->host + offset;
  return VK_SUCCESS;
}

void unmap(VkDevice, VkDeviceMemory memory) {
  if (memory->host == nullptr) broken("the memory is not mapped");
  if (memory->host != nullptr && memory->host != memory->device)
    munmap(memory->host, memory->bytes);
  memory->host = nullptr;
}

void free_memory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks*) {
  if (memory == nullptr) return;
  if (!gpu::withdraw_export(memory->file) && !gpu::has_shut_down()) {
    broken("memory is freed while CUDA has it imported");
  }
  if (memory->host != nullptr) unmap(device, memory);
  munmap(memory->device, memory->bytes);
  close(memory->file);
  --device->allocations;
  device->mappable_used -= memory->bytes;
  delete memory;
  count_handle("vulkan_memory", -1);
}

VkResult export_descriptor(VkDevice device, const VkMemoryGetFdInfoKHR* info, int* descriptor) {
  if (!device->can_export) return broken("the export extension is not enabled");
  if (!info->memory->exportable) return broken("the memory was not allocated for export");
  *descriptor = fcntl(info->memory->file, F_DUPFD_CLOEXEC, 0);
  return *descriptor < 0 ? VK_ERROR_TOO_MANY_OBJECTS : VK_SUCCESS;
}

template <bool Flush>
VkResult transfer(VkDevice, std::uint32_t count, const VkMappedMemoryRange* ranges) {
  for (const auto* range = ranges; range != ranges + count; ++range) {
    const VkDeviceMemory_T& memory = *range->memory;
    if (memory.host == nullptr) return broken("a range of memory that is not mapped");
    const auto end = range->size == VK_WHOLE_SIZE ? memory.bytes : range->offset + range->size;
    if (range->offset >= end || end > memory.bytes) return broken("a range outside the allocation");
    if (range->offset % settings().atom != 0 ||
        (end % settings().atom != 0 && end != memory.bytes)) {
      return broken("a range that is not rounded to the atom");
    }
    if (memory.host == memory.device) continue;
    std::memcpy((Flush ? memory.device : memory.host) + range->offset,
                (Flush ? memory.host : memory.device) + range->offset, end - range->offset);
  }
  return VK_SUCCESS;
}

// Adds the counting and the faults to `Function`. Calls that return nothing cannot fail.
template <auto Function>
struct entry;

template <class Result, class... Arguments, Result (*Function)(Arguments...)>
struct entry<Function> {
  static inline std::atomic<const char*> name;

  static Result call(Arguments... arguments) {
    const driver_scope scope;
    if constexpr (!std::is_void_v<Result>) {
      if (count_call(name)) return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    return Function(arguments...);
  }
};

// A call through a pointer of any other type would be undefined.
template <class Pointer, Pointer Function>
std::pair<const std::string_view, PFN_vkVoidFunction> named(const char* name) {
  entry<Function>::name = name;
  return {name, reinterpret_cast<PFN_vkVoidFunction>(entry<Function>::call)};
}

PFN_vkVoidFunction device_function(VkDevice, const char* name) {
  return vkGetInstanceProcAddr(nullptr, name);
}

}  // namespace

extern "C" PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance, const char* name) {
  const driver_scope scope;
  static const auto* const entries = new std::map<std::string_view, PFN_vkVoidFunction>{
      {"vkGetInstanceProcAddr", reinterpret_cast<PFN_vkVoidFunction>(vkGetInstanceProcAddr)},
      {"vkGetDeviceProcAddr", reinterpret_cast<PFN_vkVoidFunction>(device_function)},
      named<PFN_vkEnumerateInstanceVersion, instance_version>("vkEnumerateInstanceVersion"),
      named<PFN_vkCreateInstance, create_instance>("vkCreateInstance"),
      named<PFN_vkDestroyInstance, destroy_instance>("vkDestroyInstance"),
      named<PFN_vkEnumeratePhysicalDevices, physical_devices>("vkEnumeratePhysicalDevices"),
      named<PFN_vkEnumerateDeviceExtensionProperties, extensions>(
          "vkEnumerateDeviceExtensionProperties"),
      named<PFN_vkGetPhysicalDeviceProperties, properties>("vkGetPhysicalDeviceProperties"),
      named<PFN_vkGetPhysicalDeviceProperties2, properties2>("vkGetPhysicalDeviceProperties2"),
      named<PFN_vkGetPhysicalDeviceMemoryProperties, memory_properties>(
          "vkGetPhysicalDeviceMemoryProperties"),
      named<PFN_vkGetPhysicalDeviceQueueFamilyProperties, queue_families>(
          "vkGetPhysicalDeviceQueueFamilyProperties"),
      named<PFN_vkGetPhysicalDeviceExternalBufferProperties, external_buffer_properties>(
          "vkGetPhysicalDeviceExternalBufferProperties"),
      named<PFN_vkCreateDevice, create_device>("vkCreateDevice"),
      named<PFN_vkDestroyDevice, destroy_device>("vkDestroyDevice"),
      named<PFN_vkCreateBuffer, create_buffer>("vkCreateBuffer"),
      named<PFN_vkDestroyBuffer, destroy_buffer>("vkDestroyBuffer"),
      named<PFN_vkGetBufferMemoryRequirements, requirements>("vkGetBufferMemoryRequirements"),
      named<PFN_vkGetBufferMemoryRequirements2, requirements2>("vkGetBufferMemoryRequirements2"),
      named<PFN_vkAllocateMemory, allocate>("vkAllocateMemory"),
      named<PFN_vkFreeMemory, free_memory>("vkFreeMemory"),
      named<PFN_vkBindBufferMemory, bind>("vkBindBufferMemory"),
      named<PFN_vkMapMemory, map>("vkMapMemory"),
      named<PFN_vkUnmapMemory, unmap>("vkUnmapMemory"),
      named<PFN_vkGetMemoryFdKHR, export_descriptor>("vkGetMemoryFdKHR"),
      named<PFN_vkFlushMappedMemoryRanges, transfer<true>>("vkFlushMappedMemoryRanges"),
      named<PFN_vkInvalidateMappedMemoryRanges, transfer<false>>("vkInvalidateMappedMemoryRanges"),
  };
  const auto found = entries->find(name);
  return found == entries->end() ? nullptr : found->second;
}
