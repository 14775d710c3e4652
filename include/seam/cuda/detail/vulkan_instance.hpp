#pragma once

#if defined(_WIN32)
#error "seam: cuda_gdr needs POSIX; use cuda_device or cuda_pinned"
#endif

#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

#include <seam/memory/error.hpp>
#include <seam/runtime/detail/runtime_exit.hpp>

namespace seam::detail {

inline const char* vulkan_result_name(VkResult code) noexcept {
  switch (code) {
    case VK_ERROR_INITIALIZATION_FAILED:
      return "VK_ERROR_INITIALIZATION_FAILED";
    case VK_ERROR_DEVICE_LOST:
      return "VK_ERROR_DEVICE_LOST";
    case VK_ERROR_MEMORY_MAP_FAILED:
      return "VK_ERROR_MEMORY_MAP_FAILED";
    case VK_ERROR_EXTENSION_NOT_PRESENT:
      return "VK_ERROR_EXTENSION_NOT_PRESENT";
    case VK_ERROR_INCOMPATIBLE_DRIVER:
      return "VK_ERROR_INCOMPATIBLE_DRIVER";
    case VK_ERROR_TOO_MANY_OBJECTS:
      return "VK_ERROR_TOO_MANY_OBJECTS";
    default:
      return "VkResult";
  }
}

inline void check_vulkan(VkResult code, const char* call) {
  if (code >= VK_SUCCESS) return;
  if (code == VK_ERROR_OUT_OF_HOST_MEMORY || code == VK_ERROR_OUT_OF_DEVICE_MEMORY) {
    throw out_of_memory{std::string{call} + " ran out of memory; free or trim other allocations"};
  }
  if (code == VK_ERROR_INCOMPATIBLE_DRIVER || code == VK_ERROR_INITIALIZATION_FAILED) {
    throw unsupported{call, code, vulkan_result_name(code),
                      "Vulkan has no working driver; install NVIDIA's (in a container, enable the "
                      "graphics capability), or use cuda_device"};
  }
  throw error{call, code, vulkan_result_name(code),
              code == VK_ERROR_TOO_MANY_OBJECTS
                  ? "raise the limit on open files, or share allocations with seam::pool"
                  : "check the GPU with nvidia-smi and vulkaninfo, or use cuda_device"};
}

struct vulkan_symbol {
  PFN_vkVoidFunction address;
  const char* name;
};

/// A Vulkan function that remembers its name. Calling it throws if it fails.
template <class Pointer>
struct vulkan_function {
  Pointer unchecked;
  const char* name;

  explicit vulkan_function(vulkan_symbol symbol) noexcept
      : unchecked{reinterpret_cast<Pointer>(symbol.address)}, name{symbol.name} {}

  template <class... Args>
  void operator()(Args... args) const {
    if constexpr (std::is_void_v<decltype(unchecked(args...))>) {
      unchecked(args...);
    } else {
      check_vulkan(unchecked(args...), name);
    }
  }
};

/// A zeroed Vulkan structure with its tag.
template <class Structure>
Structure vulkan_structure(VkStructureType tag) noexcept {
  Structure made{};
  made.sType = tag;
  return made;
}

/// The Vulkan loader, opened at run time, and an instance of it.
class vulkan_instance {
 public:
  explicit vulkan_instance(const std::string& loader) {
    // Never unloaded: drivers leave thread-exit handlers behind that point into them.
    library_.reset(dlopen(loader.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE));
    if (library_) {
      find_ = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
          dlsym(library_.get(), "vkGetInstanceProcAddr"));
    }
    if (find_ == nullptr) {
      throw unsupported{"cuda_gdr cannot open the Vulkan loader " + loader +
                        "; install it (libvulkan1 on Debian and Ubuntu), or use cuda_device"};
    }
    auto application = vulkan_structure<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
    application.pEngineName = "seam";
    application.apiVersion = VK_API_VERSION_1_1;
    auto request = vulkan_structure<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
    request.pApplicationInfo = &application;
    VkInstance made = nullptr;
    function<PFN_vkCreateInstance>("vkCreateInstance")(&request, nullptr, &made);
    instance_ = made;
    destroy_ = reinterpret_cast<PFN_vkDestroyInstance>(find_(instance_, "vkDestroyInstance"));
  }

  vulkan_instance(const vulkan_instance&) = delete;
  vulkan_instance& operator=(const vulkan_instance&) = delete;

  ~vulkan_instance() {
    if (!runtimes_closed()) destroy_(instance_, nullptr);
  }

  [[nodiscard]] vulkan_symbol find(const char* name) const {
    const PFN_vkVoidFunction found = find_(instance_, name);
    if (found == nullptr) {
      throw unsupported{std::string{"Vulkan lacks "} + name +
                        "; update the loader and the driver, or use cuda_device"};
    }
    return {found, name};
  }

  template <class Pointer>
  [[nodiscard]] vulkan_function<Pointer> function(const char* name) const {
    return vulkan_function<Pointer>{find(name)};
  }

  /// Calls one of Vulkan's list functions twice, for the count and for the items.
  template <class Item, class Pointer, class... Args>
  [[nodiscard]] std::vector<Item> list(const char* name, Args... args) const {
    const auto enumerate = function<Pointer>(name);
    std::uint32_t count = 0;
    enumerate(args..., &count, nullptr);
    std::vector<Item> items(count);
    if (count != 0) enumerate(args..., &count, items.data());
    items.resize(count);
    return items;
  }

  [[nodiscard]] std::vector<VkPhysicalDevice> devices() const {
    return list<VkPhysicalDevice, PFN_vkEnumeratePhysicalDevices>("vkEnumeratePhysicalDevices",
                                                                  instance_);
  }

 private:
  struct close_library {
    void operator()(void* library) const noexcept { dlclose(library); }
  };

  std::unique_ptr<void, close_library> library_;
  PFN_vkGetInstanceProcAddr find_ = nullptr;
  PFN_vkDestroyInstance destroy_ = nullptr;
  VkInstance instance_ = nullptr;
};

}  // namespace seam::detail
