#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>

#include <seam/cuda/detail/vulkan_buffer.hpp>
#include <seam/cuda/detail/vulkan_heap.hpp>
#include <seam/memory/error.hpp>
#include <seam/platform/streaming_copy.hpp>
#include <seam/runtime/detail/runtime_exit.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// One exportable allocation from a `vulkan_heap`, mapped for its whole life.
class vulkan_memory {
 public:
  /// @throws out_of_memory naming the request and the heap.
  vulkan_memory(const vulkan_heap& heap, std::size_t bytes) : vulkan_memory{heap} {
    // The constructor above has finished, so the destructor undoes whatever fails from here on.
    if (bytes > heap.bytes) throw_full(bytes);
    const std::uint32_t limit = device().adapter.limits.maxMemoryAllocationCount;
    if (device().allocations > limit) {
      throw out_of_memory{"Vulkan allows " + std::to_string(limit) +
                          " allocations at a time; share them with seam::pool"};
    }
    allocate(bytes);
    void* address = nullptr;
    device().map(device().handle(), handle_, VkDeviceSize{0}, VK_WHOLE_SIZE, 0U, &address);
    host_ = static_cast<std::byte*>(address);
  }

  vulkan_memory(const vulkan_memory&) = delete;
  vulkan_memory& operator=(const vulkan_memory&) = delete;

  ~vulkan_memory() {
    if (handle_ != VK_NULL_HANDLE && !runtimes_closed()) {
      device().free(device().handle(), handle_, nullptr);
    }
    --device().allocations;
  }

  [[nodiscard]] const vulkan_heap& heap() const noexcept { return heap_; }
  [[nodiscard]] std::byte* host() const noexcept { return host_; }
  /// At least what was asked for.
  [[nodiscard]] std::size_t size() const noexcept { return bytes_; }

  /// A new file descriptor, which the caller owns.
  [[nodiscard]] int export_file() const {
    auto request = vulkan_structure<VkMemoryGetFdInfoKHR>(VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR);
    request.memory = handle_;
    request.handleType = exported_handle;
    int file = -1;
    device().export_file(device().handle(), &request, &file);
    return file;
  }

  /// Write-combined stores need the fence on coherent memory too.
  void flush(std::size_t offset, std::size_t bytes) const {
    store_fence();
    if (!heap_.coherent) on_atoms(device().flush, offset, bytes);
  }

  void invalidate(std::size_t offset, std::size_t bytes) const {
    if (!heap_.coherent) on_atoms(device().invalidate, offset, bytes);
  }

 private:
  explicit vulkan_memory(const vulkan_heap& heap) noexcept : heap_{heap} { ++device().allocations; }

  [[nodiscard]] vulkan_device& device() const noexcept { return *heap_.device; }

  void allocate(std::size_t bytes) {
    auto external =
        vulkan_structure<VkExportMemoryAllocateInfo>(VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO);
    external.handleTypes = exported_handle;
    auto dedication = vulkan_structure<VkMemoryDedicatedAllocateInfo>(
        VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO);
    auto request = vulkan_structure<VkMemoryAllocateInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO);
    request.pNext = &external;
    request.allocationSize = bytes;
    request.memoryTypeIndex = heap_.type;
    if (heap_.dedicated) {
      dedication.buffer = buffer_.emplace(device(), bytes).handle;
      external.pNext = &dedication;
      request.allocationSize = buffer_->needs.size;
    }
    VkDeviceMemory made = VK_NULL_HANDLE;
    const VkResult code = device().allocate.unchecked(device().handle(), &request, nullptr, &made);
    if (code == VK_ERROR_OUT_OF_DEVICE_MEMORY) throw_full(bytes);
    check_vulkan(code, device().allocate.name);
    handle_ = made;
    bytes_ = request.allocationSize;
  }

  [[noreturn]] void throw_full(std::size_t bytes) const {
    throw out_of_memory{std::to_string(bytes) + " bytes do not fit in what is free of the " +
                        std::to_string(heap_.bytes) +
                        " bytes of GPU memory that the CPU can map; free some, enable Resizable "
                        "BAR, or keep large data on cuda_device"};
  }

  /// Atoms are counted from the allocation's start, and the last one may be short.
  template <class Function>
  void on_atoms(const Function& call, std::size_t offset, std::size_t bytes) const {
    if (bytes == 0) return;
    require_open_runtimes();
    const std::size_t end = round_up(offset + bytes, heap_.atom);
    auto range = vulkan_structure<VkMappedMemoryRange>(VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE);
    range.memory = handle_;
    range.offset = offset - offset % heap_.atom;
    range.size = std::min(end, bytes_) - range.offset;
    call(device().handle(), 1U, &range);
  }

  vulkan_heap heap_;
  std::optional<vulkan_buffer> buffer_;
  VkDeviceMemory handle_ = VK_NULL_HANDLE;
  std::byte* host_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace seam::detail
