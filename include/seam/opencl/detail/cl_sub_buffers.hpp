#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>

#include <seam/opencl/detail/cl_api.hpp>
#include <seam/opencl/detail/cl_queue.hpp>

namespace seam::detail {

/// The sub-buffers that `set_arg` has made of a policy's buffers.
///
/// They outlive their loans. If a kernel has the last reference to one, PoCL 7.1 frees it on a
/// thread of its own, and crashes if a command on the parent is being enqueued at that moment.
class cl_sub_buffers {
 public:
  using handle = std::shared_ptr<cl::Buffer>;

  /// The sub-buffer over `part` of `whole`.
  /// @throws std::invalid_argument if the device allows none there.
  [[nodiscard]] handle get(const cl_queue& queue, cl_mem whole, cl_buffer_region part) {
    const std::lock_guard lock{mutex_};
    family& kept = families_[whole];
    const std::pair range{part.origin, part.size};
    if (const auto found = kept.parts.find(range); found != kept.parts.end()) {
      found->second.idle_after = cl::Event{};
      return found->second.buffer;
    }
    if (kept.parts.size() >= kept.limit) drop_unused(kept, queue);
    const auto made = std::make_shared<cl::Buffer>(create(queue.device_id(), whole, part));
    return kept.parts.emplace(range, entry{made}).first->second.buffer;
  }

  /// Call it when `whole` is freed, and so gets no more commands.
  void forget(cl_mem whole) noexcept {
    const std::lock_guard lock{mutex_};
    families_.erase(whole);
  }

 private:
  /// A runtime may visit all of a buffer's sub-buffers at each command, so the unused ones are
  /// dropped whenever this many have been added.
  static constexpr std::size_t batch = 64;

  struct entry {
    handle buffer;
    cl::Event idle_after{};  // Null unless it was recorded since the last loan ended.
  };

  struct family {
    std::map<std::pair<std::size_t, std::size_t>, entry> parts;  // By origin and size.
    std::size_t limit = batch;
  };

  /// Drops those whose work is over, and records a fence behind the work of the others that no loan
  /// holds, for the next call to check.
  static void drop_unused(family& kept, const cl_queue& queue) {
    // A runtime may let go of a kernel's arguments a little after its fence.
    std::erase_if(kept.parts, [](const auto& each) {
      const entry& part = each.second;
      return part.idle_after() != nullptr && cl_queue::reached(part.idle_after) &&
             cl_memory_property<cl_uint>((*part.buffer)(), CL_MEM_REFERENCE_COUNT) == 1;
    });
    const cl::Event now = queue.record();
    for (auto& [range, part] : kept.parts) {
      if (part.buffer.use_count() == 1 && part.idle_after() == nullptr) part.idle_after = now;
    }
    kept.limit = kept.parts.size() + batch;
  }

  static cl::Buffer create(cl_device_id device, cl_mem whole, cl_buffer_region part) {
    // A sub-buffer cannot have one of its own, and an adopted buffer may be one.
    if (auto* const parent = cl_memory_property<cl_mem>(whole, CL_MEM_ASSOCIATED_MEMOBJECT)) {
      part.origin += cl_memory_property<std::size_t>(whole, CL_MEM_OFFSET);
      whole = parent;
    }
    if (const std::size_t alignment = cl_base_alignment(device); part.origin % alignment != 0) {
      throw std::invalid_argument{"this loan starts " + std::to_string(part.origin) +
                                  " bytes into its buffer, and a sub-buffer needs a multiple of " +
                                  std::to_string(alignment) + "; use seam::set_arg_with_offset"};
    }
    cl_int code = CL_SUCCESS;
    cl::Buffer made{clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &part, &code)};
    cl_check(code, "clCreateSubBuffer");
    return made;
  }

  std::mutex mutex_;
  std::map<cl_mem, family> families_;
};

}  // namespace seam::detail
