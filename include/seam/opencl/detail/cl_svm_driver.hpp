#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include <seam/channel/detail/channel_memory.hpp>
#include <seam/memory/driver.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/opencl/detail/cl_channel_block.hpp>
#include <seam/opencl/detail/cl_driver.hpp>
#include <seam/opencl/detail/cl_flags.hpp>
#include <seam/opencl/detail/cl_svm_heap.hpp>
#include <seam/opencl/detail/cl_svm_mappings.hpp>
#include <seam/opencl/svm_grain.hpp>
#include <seam/shape/size.hpp>

#if CL_HPP_TARGET_OPENCL_VERSION >= 200

namespace seam::detail {

struct cl_svm_memory {
  void* base = nullptr;        // What clSVMAlloc returned; null if the memory is the user's.
  std::byte* start = nullptr;  // The aligned address within it.
  side home = side::device;
  std::unique_ptr<cl_svm_mappings> mappings;  // Only a coarse buffer can have several at once.
  std::size_t bytes = 0;                      // From `base`.
  cl_last_unmap last_unmap{};
};

template <bool Fine>
class cl_svm_driver : public cl_driver {
 public:
  using memory = cl_svm_memory;

  static constexpr bool splittable = Fine;

  static constexpr bool drains = !Fine;

  cl_svm_driver(const cl::CommandQueue& on, cl_mem_flags flags, svm_grain grain,
                std::size_t alignment)
      : cl_driver{on, flags}, flags_{flags}, grain_{grain}, alignment_{alignment} {
    require((flags & ~cl_kernel_access) == 0,
            "cl_svm takes only a kernel access flag; its second parameter chooses the grain");
    check_kernel_access(flags);
    if (flags == 0) flags_ = CL_MEM_READ_WRITE;
    need(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER, "CL_DEVICE_SVM_COARSE_GRAIN_BUFFER; use cl_buffer");
    if (Fine) {
      need(CL_DEVICE_SVM_FINE_GRAIN_BUFFER, "CL_DEVICE_SVM_FINE_GRAIN_BUFFER; use coarse grain");
      flags_ |= CL_MEM_SVM_FINE_GRAIN_BUFFER;
    }
    if (grain == atomics) {
      need(CL_DEVICE_SVM_ATOMICS, "CL_DEVICE_SVM_ATOMICS; use fine grain");
      flags_ |= CL_MEM_SVM_ATOMICS;
    }
  }

  cl_svm_driver(const cl_svm_driver&) = delete;
  cl_svm_driver& operator=(const cl_svm_driver&) = delete;
  ~cl_svm_driver() {
    if (placeholder_ == nullptr) return;
    insist_on([&] { finish(); });
    cl_svm_heap::free(context(), placeholder_);
  }

  /// A block that no kernel uses, for a list that must not be empty.
  [[nodiscard]] void* placeholder() {
    if (placeholder_ == nullptr) {
      void* const made = allocate({.bytes = 1, .alignment = 1, .home = side::host}).base;
      if (void* none = nullptr; !placeholder_.compare_exchange_strong(none, made)) {
        cl_svm_heap::free(context(), made);
      }
    }
    return placeholder_;
  }

  [[nodiscard]] backend_info describe() const {
    return describe_as("cl_svm",
                       grain_ == coarse ? "coarse-grained SVM"
                       : grain_ == fine ? "fine-grained SVM"
                                        : "fine-grained SVM with atomics",
                       "the policy's grain");
  }

  [[nodiscard]] cl_mem_flags kernel_access() const noexcept { return flags_ & cl_kernel_access; }
  [[nodiscard]] static bool caches_slots() noexcept { return true; }
  [[nodiscard]] std::size_t granule() const noexcept { return alignment_; }

  // Runtimes refuse an alignment above that of their largest type, so the rest is done by padding.
  [[nodiscard]] memory allocate(const allocation_request& request) const {
    constexpr cl_uint native = 128;
    const std::size_t alignment = std::max(request.alignment, alignment_);
    const std::size_t bytes = request.bytes + (alignment > native ? alignment - native : 0);
    check_size(bytes);
    auto mappings = mappings_for(request);
    void* const base = cl_svm_heap::allocate(context(), flags_, bytes, native);
    if (base == nullptr) {
      throw out_of_memory{"clSVMAlloc cannot give " + std::to_string(bytes) +
                          " bytes; free some memory or ask for less"};
    }
    return {base, aligned_up(base, alignment), request.home, std::move(mappings), bytes};
  }

  /// `existing` is an SVM pointer of this context and grain, or else any host address.
  [[nodiscard]] memory adopt(const allocation_request& request, void* existing) const {
    if (request.home == side::host) {
      need(CL_DEVICE_SVM_FINE_GRAIN_SYSTEM,
           "CL_DEVICE_SVM_FINE_GRAIN_SYSTEM; share existing host memory through cl_buffer");
      if (!Fine) throw unsupported{"existing host memory is fine-grained; use cl_svm<0, fine>"};
    }
    return {nullptr, static_cast<std::byte*>(existing), request.home, mappings_for(request)};
  }

  [[nodiscard]] channel_memory allocate_channel(const channel_layout& layout) const
    requires Fine
  {
    if (grain_ != atomics) {
      throw unsupported{"a channel needs SVM atomics; open it on cl_svm<0, atomics>"};
    }
    check_size(layout.total_bytes());
    const auto block = std::make_shared<const cl_channel_block>(context(), layout);
    return channel_memory::at(block->inboxes(), layout, block);
  }

  // clSVMFree waits for nothing, and an unmap is asynchronous.
  void deallocate(memory& freed) const noexcept {
    if (freed.last_unmap.event() != nullptr) insist_on([&] { wait(freed.last_unmap.event); });
    if (freed.base != nullptr) cl_svm_heap::free(context(), freed.base);
  }

  static std::byte* device(memory& of) noexcept { return of.start; }

  [[nodiscard]] cl_copy_end copy_end(memory& of) const noexcept {
    if (of.base == nullptr) return {this, nullptr, of.start, 0, 0, kernel_access()};
    auto* const base = static_cast<std::byte*>(of.base);
    return {this,     nullptr,
            base,     static_cast<std::size_t>(of.start - base),
            of.bytes, flags_ & cl_kernel_access};
  }

  void admit(memory& /*of*/, side holder, access_mode mode) const {
    check_access(flags_ & cl_kernel_access, holder, mode);
  }

  std::byte* to_host(memory& of, const handover& change) const {
    if (of.mappings) {
      if (change.wait == queue_wait::never) await_unmap(of.last_unmap);
      bool drained = false;
      const auto map_one = [&](const handover& piece) {
        map_piece(of, piece);
        drained = true;
      };
      of.mappings->begin(change, map_one, [&](const handover& piece) { unmap_piece(of, piece); });
      if (change.wait == queue_wait::required && !drained) insist_on([&] { finish(); });
    } else if (!Fine) {
      map_piece(of, change);
    }
    return of.start + change.offset;
  }

  void to_device(memory& of, const handover& change) const {
    if (of.mappings) {
      of.mappings->end(change, [&](const handover& piece) { unmap_piece(of, piece); });
    } else if (!Fine) {
      unmap_piece(of, change);
    }
  }

  [[nodiscard]] bool shows_own_bytes(memory& of, const handover& change,
                                     std::uint64_t owner) const noexcept {
    return Fine || cl_driver::shows_own_bytes(of, change, owner);
  }

  void write(memory& to, std::size_t offset, std::span<const std::byte> from, bool /*idle*/) const {
    exchange(from, to.start, offset, [&](const std::byte* host, std::size_t at, std::size_t bytes) {
      move_bytes(CL_TRUE, to.start + at, host, bytes);
    });
  }

  void read(memory& from, std::size_t offset, std::span<std::byte> into, bool idle) const {
    if (!idle) order();
    exchange(into, from.start, offset, [&](std::byte* host, std::size_t at, std::size_t bytes) {
      move_bytes(CL_TRUE, host, from.start + at, bytes);
    });
  }

  void copy(memory& to, std::size_t to_offset, memory& from, std::size_t from_offset,
            std::size_t bytes) const {
    move_bytes(CL_FALSE, to.start + to_offset, from.start + from_offset, bytes);
  }

  void fill(memory& to, std::size_t offset, std::size_t bytes,
            std::span<const std::byte> pattern) const {
    const bool native = fills_natively(pattern.size(), address_of(to.start + offset));
    if (native && fill_leaks_ && to.base != nullptr)
      return fill_as_buffer(to, offset, bytes, pattern);
    if (native && !fill_leaks_) {
      return cl_check(clEnqueueSVMMemFill(queue()(), to.start + offset, pattern.data(),
                                          pattern.size(), bytes, 0, nullptr, nullptr),
                      "clEnqueueSVMMemFill");
    }
    write(to, offset, pattern, false);
    repeat_in_order(pattern.size(), bytes, [&](std::size_t at, std::size_t count) {
      copy(to, offset + at, to, offset, count);
    });
  }

 private:
  static std::unique_ptr<cl_svm_mappings> mappings_for(const allocation_request& request) {
    return !Fine && request.home == side::device ? std::make_unique<cl_svm_mappings>() : nullptr;
  }

  void map_piece(memory& of, const handover& piece) const {
    map(of.last_unmap, piece, [&](cl_command_queue on, cl_uint count, const cl_event* events) {
      cl_check(clEnqueueSVMMap(on, CL_TRUE, map_flags(piece), of.start + piece.offset, piece.bytes,
                               count, events, nullptr),
               "clEnqueueSVMMap");
    });
  }

  void unmap_piece(memory& of, const handover& piece) const {
    unmap(of.last_unmap, piece, of.home,
          [&](cl_command_queue on, cl_uint count, const cl_event* events, cl_event* done) {
            cl_check(clEnqueueSVMUnmap(on, of.start + piece.offset, count, events, done),
                     "clEnqueueSVMUnmap");
          });
  }

  // SVM is optional in OpenCL 3.0, and before 2.0 the query itself is invalid.
  void need(cl_device_svm_capabilities capability, const char* name_and_remedy) const {
    const bool knows_svm = !cl_device_text(device_id(), CL_DEVICE_VERSION).starts_with("OpenCL 1.");
    if (knows_svm && (capability & cl_device_property<cl_device_svm_capabilities>(
                                       device_id(), CL_DEVICE_SVM_CAPABILITIES)) != 0) {
      return;
    }
    throw unsupported{cl_device_text(device_id(), CL_DEVICE_NAME) + " lacks " + name_and_remedy};
  }

  void fill_as_buffer(memory& to, std::size_t offset, std::size_t bytes,
                      std::span<const std::byte> pattern) const {
    const cl_copy_end end = copy_end(to);
    const std::size_t at = end.offset + offset;
    const cl::Buffer view = cl_as_buffer(end, at + bytes);
    cl_check(clEnqueueFillBuffer(queue()(), view(), pattern.data(), pattern.size(), at, bytes, 0,
                                 nullptr, nullptr),
             "clEnqueueFillBuffer");
  }

  void move_bytes(cl_bool blocking, void* to, const void* from, std::size_t bytes) const {
    cl_check(clEnqueueSVMMemcpy(queue()(), blocking, to, from, bytes, 0, nullptr, nullptr),
             "clEnqueueSVMMemcpy");
  }

  static constexpr cl_uint nvidia = 0x10DE;

  cl_svm_mem_flags flags_;
  svm_grain grain_;
  std::size_t alignment_;
  std::atomic<void*> placeholder_{nullptr};
  // NVIDIA's clEnqueueSVMMemFill keeps 720 bytes of host memory for good, on every call.
  bool fill_leaks_ = cl_device_property<cl_uint>(device_id(), CL_DEVICE_VENDOR_ID) == nvidia;
};

static_assert(driver<cl_svm_driver<false>> && driver<cl_svm_driver<true>>);

}  // namespace seam::detail

#endif
