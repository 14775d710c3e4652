#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string>

#include <seam/channel/detail/channel_memory.hpp>
#include <seam/host/detail/page_run.hpp>
#include <seam/host/host_options.hpp>
#include <seam/memory/detail/heap_storage.hpp>
#include <seam/memory/detail/pattern.hpp>
#include <seam/memory/driver.hpp>
#include <seam/transfer/thread_engine.hpp>

namespace seam::detail {

class host_driver {
 public:
  struct memory {
    page_run run;               // Only `start`, unless the pages are mapped.
    std::size_t alignment = 0;  // Of a heap allocation; 0 for other memory.
  };
  struct fence {};

  static constexpr bool splittable = true;
  static constexpr bool synchronous = true;
  static constexpr bool transparent = true;

  explicit host_driver(const host_options& options) : options_{options} {
    check_alignment(options.alignment);
    if (maps_pages()) {  // Finds out now what the kernel refuses. Reserved pages may come later.
      const bool advise = options.pages == huge_pages::transparent;
      unmap_pages(map_pages(1, 1, advise ? options.pages : huge_pages::none, options.numa_node));
    }
  }

  [[nodiscard]] static host_queue queue() noexcept { return {}; }

  [[nodiscard]] backend_info describe() const {
    std::string mode = options_.pages == huge_pages::reserved      ? "reserved huge pages"
                       : options_.pages == huge_pages::transparent ? "transparent huge pages"
                                                                   : "ordinary memory";
    if (options_.numa_node) mode += " on NUMA node " + std::to_string(*options_.numa_node);
    return {"host", "CPU", mode, "the device is the CPU itself"};
  }

  [[nodiscard]] std::size_t granule() const noexcept { return options_.alignment; }

  [[nodiscard]] memory allocate(const allocation_request& request) const {
    const std::size_t alignment = std::max(request.alignment, options_.alignment);
    if (maps_pages())
      return {map_pages(request.bytes, alignment, options_.pages, options_.numa_node)};
    return {{.start = allocate_on_heap(request.bytes, alignment)}, alignment};
  }

  [[nodiscard]] static memory adopt(const allocation_request& /*request*/,
                                    void* existing) noexcept {
    return {{.start = static_cast<std::byte*>(existing)}};
  }

  static void deallocate(memory& freed) noexcept {
    if (freed.alignment != 0) free_on_heap{freed.alignment}(freed.run.start);
    if (freed.run.base != nullptr) unmap_pages(freed.run);
  }

  static std::byte* device(memory& of) noexcept { return of.run.start; }
  static std::byte* to_host(memory& of, const handover& change) noexcept {
    return device(of) + change.offset;
  }
  static void to_device(memory& /*of*/, const handover& /*change*/) noexcept {}

  static void write(memory& to, std::size_t offset, std::span<const std::byte> from,
                    bool /*idle*/) noexcept {
    std::memmove(device(to) + offset, from.data(), from.size());
  }

  static void read(memory& from, std::size_t offset, std::span<std::byte> into,
                   bool /*idle*/) noexcept {
    std::memmove(into.data(), device(from) + offset, into.size());
  }

  static void copy(memory& to, std::size_t to_offset, memory& from, std::size_t from_offset,
                   std::size_t bytes) noexcept {
    std::memcpy(device(to) + to_offset, device(from) + from_offset, bytes);
  }

  static void fill(memory& to, std::size_t offset, std::size_t bytes,
                   std::span<const std::byte> pattern) noexcept {
    repeat_pattern({device(to) + offset, bytes}, pattern);
  }

  /// The thread's end may outlive the policy, so the memory's owner needs no driver.
  [[nodiscard]] channel_memory allocate_channel(const channel_layout& layout) const {
    memory made = allocate({.bytes = layout.total_bytes(), .alignment = inbox_alignment});
    const auto release = [made](const void* /*start*/) mutable { deallocate(made); };
    return channel_memory::at(device(made), layout, {device(made), release});
  }

  static fence record() noexcept { return {}; }
  static bool reached(const fence& /*mark*/) noexcept { return true; }
  static void wait(const fence& /*mark*/) noexcept {}

  [[nodiscard]] static thread_engine default_engine() { return thread_engine{}; }

 private:
  [[nodiscard]] bool maps_pages() const noexcept {
    return options_.pages != huge_pages::none || options_.numa_node.has_value();
  }

  host_options options_;
};

static_assert(driver<host_driver>);

}  // namespace seam::detail
