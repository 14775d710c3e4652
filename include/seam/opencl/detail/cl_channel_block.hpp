#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <thread>

#include <seam/channel/detail/channel_memory.hpp>
#include <seam/memory/error.hpp>
#include <seam/opencl/detail/cl_api.hpp>
#include <seam/opencl/detail/cl_svm_heap.hpp>
#include <seam/platform/polling.hpp>

#if CL_HPP_TARGET_OPENCL_VERSION >= 200

namespace seam::detail {

/// What an OpenCL kernel's argument points at: `seam_channel` in cl_channel.hpp. The device's
/// inbox follows it, and then the host's.
struct alignas(inbox_alignment) cl_channel_header {
  std::uint64_t clock_ns;
  std::uint64_t timeout_ns;
  std::uint64_t request_bytes;
  std::uint64_t reply_bytes;
  std::uint64_t replies_offset;  // From the device's inbox.
  std::uint32_t depth;
  std::uint32_t slot_count;
};

/// A channel's one SVM allocation. OpenCL C has no clock, so a thread keeps one in the header.
class cl_channel_block {
 public:
  cl_channel_block(cl_context context, const channel_layout& layout)
      : start_{allocate(context, sizeof(cl_channel_header) + layout.total_bytes()),
               {cl::Context{context, true}}} {
    const cl_channel_header header{
        clock_ns(),         layout.kernel_timeout_ns,    layout.request_bytes,
        layout.reply_bytes, layout.device_inbox_bytes(), layout.depth,
        layout.slot_count};
    std::memcpy(start_.get(), &header, sizeof header);
    clock_ = std::thread{[this] { keep_time(); }};
  }

  cl_channel_block(const cl_channel_block&) = delete;
  cl_channel_block& operator=(const cl_channel_block&) = delete;

  ~cl_channel_block() {
    ending_ = true;
    clock_.join();
  }

  [[nodiscard]] std::byte* inboxes() const noexcept {
    return start_.get() + sizeof(cl_channel_header);
  }

 private:
  struct free_svm {
    void operator()(std::byte* start) const noexcept { cl_svm_heap::free(context(), start); }
    cl::Context context;
  };

  static std::byte* allocate(cl_context context, std::size_t bytes) {
    constexpr cl_svm_mem_flags flags =
        CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS;
    void* const start = cl_svm_heap::allocate(context, flags, bytes, inbox_alignment);
    if (start != nullptr) return static_cast<std::byte*>(start);
    throw out_of_memory{"clSVMAlloc cannot give a channel " + std::to_string(bytes) +
                        " bytes; free some memory or lower the depth"};
  }

  void keep_time() const noexcept {
    while (!ending_) {
      std::this_thread::sleep_for(std::chrono::milliseconds{5});
      store_release(start_.get(), clock_ns());
    }
  }

  std::unique_ptr<std::byte, free_svm> start_;
  std::atomic<bool> ending_{false};
  std::thread clock_;
};

}  // namespace seam::detail

#endif
