#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <tuple>
#include <utility>

#include <seam/memory/detail/heap_storage.hpp>
#include <seam/memory/driver.hpp>
#include <seam/opencl/detail/cl_api.hpp>
#include <seam/opencl/detail/cl_buffer_register.hpp>
#include <seam/opencl/detail/cl_flags.hpp>
#include <seam/opencl/detail/cl_mapper.hpp>
#include <seam/platform/aligned_heap.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

struct cl_buffer_memory {
  cl::Buffer buffer;
  cl_mem_flags flags = 0;
  side home = side::device;
  bool initialised = false;    // It starts with data that the first map must not drop.
  bool users_storage = false;  // The user may free that storage as soon as this is released.
  bool policy_range = false;   // That storage is the policy's one host range.
  cl_buffer_place place{};
  cl_last_unmap last_unmap{};
};

/// Turns a policy's flags and a request into a `cl_mem`.
class cl_buffer_factory {
 public:
  cl_buffer_factory(const cl_queue& queue, cl_mem_flags flags, std::span<const std::byte> range)
      : context_{queue.context()},
        base_alignment_{cl_base_alignment(queue.device_id())},
        flags_{flags},
        range_{range} {
    check_buffer_flags(flags, !range.empty());
  }

  [[nodiscard]] cl_mem_flags flags() const noexcept { return flags_; }

  [[nodiscard]] cl_buffer_memory allocate(const allocation_request& request) {
    require(range_.empty() || request.bytes <= range_.size(),
            "this allocation is larger than the policy's host range; give it a larger range");
    if ((flags_ & CL_MEM_USE_HOST_PTR) != 0) return use_range(request);
    // Only CL_MEM_USE_HOST_PTR fixes the mapped address, and with it that address's alignment.
    if (request.home == side::host || request.alignment > base_alignment_)
      return own_storage(request);
    return {create(flags_, request.bytes, range_.data()), flags_, request.home, !range_.empty()};
  }

  [[nodiscard]] cl_buffer_memory share(const allocation_request& request, const void* host) const {
    cl_buffer_memory made = over(request, host);
    made.initialised = made.users_storage = true;
    return made;
  }

  [[nodiscard]] cl_buffer_memory adopt(cl_mem existing) const {
    require(cl_memory_property<cl_context>(existing, CL_MEM_CONTEXT) == context_,
            "this cl::Buffer belongs to another context; adopt it with a policy of its own");
    const auto flags = cl_memory_property<cl_mem_flags>(existing, CL_MEM_FLAGS);
    const cl_buffer_place place{cl_memory_property<cl_mem>(existing, CL_MEM_ASSOCIATED_MEMOBJECT),
                                cl_memory_property<std::size_t>(existing, CL_MEM_OFFSET)};
    cl_check(clRetainMemObject(existing), "clRetainMemObject");
    return {cl::Buffer{existing},
            flags,
            side::device,
            true,
            (flags & CL_MEM_USE_HOST_PTR) != 0,
            false,
            place};
  }

  void released(const cl_buffer_memory& memory) noexcept {
    if (memory.policy_range) range_taken_.store(false);
  }

  [[nodiscard]] cl::Buffer create(cl_mem_flags flags, std::size_t bytes, const void* host) const {
    cl_int code = CL_SUCCESS;
    cl::Buffer made{clCreateBuffer(context_, flags, bytes, const_cast<void*>(host), &code)};
    cl_check(code == CL_OUT_OF_RESOURCES ? CL_MEM_OBJECT_ALLOCATION_FAILURE : code,
             "clCreateBuffer");
    return made;
  }

 private:
  struct free_storage {
    void operator()(void* storage) const noexcept { free_aligned(storage); }
  };

  static void CL_CALLBACK on_release(cl_mem /*memory*/, void* storage) { free_aligned(storage); }

  cl_buffer_memory over(const allocation_request& request, const void* host) const {
    require(request.home == side::device || (flags_ & cl_host_access) == 0,
            "a container's elements belong to the host, so host access flags cannot apply; use a "
            "buffer");
    const cl_mem_flags flags = (flags_ & (cl_kernel_access | cl_host_access)) | CL_MEM_USE_HOST_PTR;
    return {create(flags, request.bytes, host), flags, request.home};
  }

  cl_buffer_memory use_range(const allocation_request& request) {
    require(address_of(range_.data()) % request.alignment == 0,
            "the policy's host range is not aligned for this element type; align it");
    require(!range_taken_.exchange(true),
            "the policy's host range already backs an allocation; free that one first");
    try {
      cl_buffer_memory made = share(request, range_.data());
      made.policy_range = true;
      return made;
    } catch (...) {
      range_taken_.store(false);
      throw;
    }
  }

  // An integrated GPU uses such storage in place if it is page-aligned and a multiple of 64 bytes.
  // Blocks of less than a page forgo that: their copy is cheap, and a page for each is not.
  cl_buffer_memory own_storage(allocation_request request) const {
    constexpr std::size_t page = 4096;
    const std::size_t alignment =
        std::max(request.bytes >= page ? page : base_alignment_, request.alignment);
    std::unique_ptr<void, free_storage> storage{
        allocate_aligned(round_up(request.bytes, alignment), alignment)};
    if (!storage) throw_host_exhausted(request.bytes);
    if (!range_.empty()) std::memcpy(storage.get(), range_.data(), request.bytes);
    request.bytes = round_up(request.bytes, 64);
    cl_buffer_memory made = over(request, storage.get());
    made.initialised = !range_.empty();
    // The runtime deletes a buffer only after its commands, and the storage must last that long.
    cl_check(clSetMemObjectDestructorCallback(made.buffer(), on_release, storage.get()),
             "clSetMemObjectDestructorCallback");
    std::ignore = storage.release();
    return made;
  }

  cl_context context_;
  std::size_t base_alignment_;
  cl_mem_flags flags_;
  std::span<const std::byte> range_;
  std::atomic<bool> range_taken_{false};
};

}  // namespace seam::detail
