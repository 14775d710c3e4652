#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include <seam/opencl/detail/cl_api.hpp>
#include <seam/opencl/detail/cl_block_kernel.hpp>
#include <seam/opencl/detail/cl_callbacks.hpp>
#include <seam/opencl/detail/cl_endpoint.hpp>
#include <seam/opencl/detail/cl_pinned_block.hpp>
#include <seam/shape/block_copy.hpp>
#include <seam/transfer/staging_link.hpp>

namespace seam::detail {

/// A `staging_link` over an OpenCL queue, for buffers and SVM alike.
class cl_link {
  struct release_event {
    void operator()(cl_event handle) const noexcept { clReleaseEvent(handle); }
  };

 public:
  using endpoint = cl_endpoint;
  using pinned_memory = cl_pinned_block;
  /// Not a `cl::Event`, whose assignments may throw.
  using event = std::unique_ptr<std::remove_pointer_t<cl_event>, release_event>;
  using address = cl_address;

  /// SVM has no rectangular copy.
  template <class Native>
  static constexpr bool copies_boxes = !std::is_pointer_v<Native>;
  static constexpr bool kernels_reach_host = false;

  [[nodiscard]] static address address_of(const cl::Buffer& memory, std::size_t offset) noexcept {
    return {memory(), nullptr, offset};
  }
  [[nodiscard]] static address address_of(std::byte* memory, std::size_t offset) noexcept {
    return {nullptr, memory, offset};
  }
  [[nodiscard]] static event event_of(cl::Event&& fence) noexcept {
    return event{std::exchange(fence(), nullptr)};
  }

  cl_link(const endpoint& where, bool uploads) noexcept : endpoint_{where}, uploads_{uploads} {}

  void follow(const event& after) {
    if (after) cl_follow(queue(), after.get());
  }

  /// The queue stops at a user event, which is completed once the callback has run.
  void call(link_callback& callback) {
    cl_command_queue on = queue();
    cl_int code = CL_SUCCESS;
    const event gate{clCreateUserEvent(endpoint_.context(), &code)};
    cl_check(code, "clCreateUserEvent");
    try {
      cl_event arrived = nullptr;
      cl_check(clEnqueueMarkerWithWaitList(on, 0, nullptr, &arrived),
               "clEnqueueMarkerWithWaitList");
      last_.reset(arrived);
      cl_follow(on, gate.get());
      callbacks_.add(arrived, gate.get(), callback);
    } catch (...) {
      clSetUserEventStatus(gate.get(), CL_COMPLETE);
      throw;
    }
  }

  void copy(const address& device, std::byte* host, const strided_box& box) {
    const std::size_t at = device.offset + box.slot_offset;
    cl_event done = nullptr;
    if (device.buffer == nullptr) {
#if CL_HPP_TARGET_OPENCL_VERSION >= 200
      std::byte* const shared = device.pointer + at;
      cl_check(clEnqueueSVMMemcpy(queue(), CL_FALSE, uploads_ ? shared : host,
                                  uploads_ ? host : shared, box.row_bytes, 0, nullptr, &done),
               "clEnqueueSVMMemcpy");
#endif
    } else if (box.rows == 1) {
      const auto enqueue = [&](auto function) {
        return function(queue(), device.buffer, CL_FALSE, at, box.row_bytes, host, 0, nullptr,
                        &done);
      };
      if (uploads_) cl_check(enqueue(clEnqueueWriteBuffer), "clEnqueueWriteBuffer");
      if (!uploads_) cl_check(enqueue(clEnqueueReadBuffer), "clEnqueueReadBuffer");
    } else {
      const std::size_t origin[3]{at, 0, 0};
      const std::size_t none[3]{};
      const std::size_t size[3]{box.row_bytes, box.rows, 1};
      const auto enqueue = [&](auto function) {
        return function(queue(), device.buffer, CL_FALSE, origin, none, size, box.slot_pitch, 0,
                        box.array_pitch, 0, host, 0, nullptr, &done);
      };
      if (uploads_) cl_check(enqueue(clEnqueueWriteBufferRect), "clEnqueueWriteBufferRect");
      if (!uploads_) cl_check(enqueue(clEnqueueReadBufferRect), "clEnqueueReadBufferRect");
    }
    last_.reset(done);
  }

  /// The blocks cross the link side by side, to or from a buffer of the link's own. The queue is in
  /// order, so every round can use the same one, and one table. The numbers last until the
  /// copy is over.
  void copy_blocks(const address& device, std::byte* host, const block_copy& blocks) {
    const bool dense_on_host = (uploads_ ? blocks.from : blocks.to).numbers.empty();
    if (!dense_on_host || endpoint_.cannot_copy_blocks(device) != nullptr ||
        !endpoint_.block_kernel().load()) {
      return blocks.for_each_block([&](std::size_t to, std::size_t from) {
        copy_run(device, uploads_ ? to : from, host + (uploads_ ? from : to), blocks.block_bytes);
      });
    }
    const address packed{own_buffer(scratch_, scratch_bytes)};
    cl_mem table = own_buffer(table_, table_size * sizeof(cl_ulong));
    const std::size_t most = std::min(scratch_bytes / blocks.block_bytes, table_size);
    for (std::size_t first = 0; first < blocks.count; first += most) {
      block_copy round = blocks.part(first, std::min(blocks.count - first, most));
      std::byte* const start = host + std::exchange((uploads_ ? round.from : round.to).offset, 0);
      const std::size_t bytes = round.count * round.block_bytes;
      const auto numbers = (uploads_ ? round.to : round.from).numbers;
      if (!numbers.empty()) {
        cl_check(clEnqueueWriteBuffer(queue(), table, CL_FALSE, 0, numbers.size_bytes(),
                                      numbers.data(), 0, nullptr, nullptr),
                 "clEnqueueWriteBuffer");
      }
      if (uploads_) copy_run(packed, 0, start, bytes);
      last_ = event_of(endpoint_.block_kernel().launch(queue(), uploads_ ? device : packed,
                                                       uploads_ ? packed : device, round, table));
      if (!uploads_) copy_run(packed, 0, start, bytes);
    }
  }

  [[nodiscard]] event submit() {
    cl_check(clFlush(queue()), "clFlush");
    return std::move(last_);
  }

  [[nodiscard]] static bool reached(const event& end) { return !end || cl_reached(end.get()); }

  static void wait(const event& end) {
    if (cl_event handle = end.get()) cl_check(clWaitForEvents(1, &handle), "clWaitForEvents");
  }

  void hold_queue(const event& end) const { cl_follow(endpoint_.queue()(), end.get()); }

  void drain() const {
    if (opened_) cl_check(clFinish(queue_()), "clFinish");
  }

 private:
  static constexpr std::size_t scratch_bytes = std::size_t{4} << 20U;
  static constexpr std::size_t table_size = std::size_t{32} << 10U;

  void copy_run(const address& device, std::size_t offset, std::byte* host, std::size_t bytes) {
    strided_box run;
    run.slot_offset = offset;
    run.row_bytes = bytes;
    run.rows = 1;
    copy(device, host, run);
  }

  cl_mem own_buffer(cl::Buffer& kept, std::size_t bytes) const {
    if (kept() == nullptr) {
      cl_int code = CL_SUCCESS;
      kept() = clCreateBuffer(endpoint_.context(), CL_MEM_READ_WRITE, bytes, nullptr, &code);
      cl_check(code, "clCreateBuffer");
    }
    return kept();
  }

  cl_command_queue queue() {
    if (!opened_) {
      cl::CommandQueue made = cl_make_queue(endpoint_.context(), endpoint_.device());
      std::swap(queue_(), made());
      opened_ = true;
    }
    return queue_();
  }

  const endpoint& endpoint_;
  bool uploads_;
  std::atomic<bool> opened_{false};
  cl::CommandQueue queue_;
  cl::Buffer scratch_;
  cl::Buffer table_;
  event last_;
  cl_callbacks callbacks_;
};

static_assert(staging_link<cl_link>);

}  // namespace seam::detail
