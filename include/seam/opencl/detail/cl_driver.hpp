#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include <seam/memory/detail/pattern.hpp>
#include <seam/memory/driver.hpp>
#include <seam/opencl/cl_engine.hpp>
#include <seam/opencl/detail/cl_api.hpp>
#include <seam/opencl/detail/cl_box_copy.hpp>
#include <seam/opencl/detail/cl_mapper.hpp>
#include <seam/shape/block_copy.hpp>
#include <seam/shape/detail/blocks_as_boxes.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// The base of both OpenCL drivers: a `cl_mapper` with a staging engine, and with copies and fills.
class cl_driver : public cl_mapper {
 public:
  explicit cl_driver(const cl::CommandQueue& on, cl_mem_flags svm_flags = 0)
      : cl_mapper{on},
        max_allocation_{cl_device_property<cl_ulong>(device_id(), CL_DEVICE_MAX_MEM_ALLOC_SIZE)},
        engine_{cl_endpoint{on, svm_flags}} {}

  [[nodiscard]] cl_engine default_engine() const noexcept { return engine_; }

  /// OpenCL tells only how much the device has in all.
  [[nodiscard]] std::size_t free_memory() const {
    return cl_device_property<cl_ulong>(device_id(), CL_DEVICE_GLOBAL_MEM_SIZE);
  }

  [[nodiscard]] const char* cannot_pin() const noexcept {
    if (internals::of(engine_).endpoint().shares_memory()) return nullptr;
    return "OpenCL has no call that pins existing memory, so copies of it are still staged";
  }

  /// A GPU, even an integrated one, may map through host memory that the runtime reuses.
  template <class Memory>
  [[nodiscard]] bool shows_own_bytes(Memory& /*of*/, const handover& /*change*/,
                                     std::uint64_t /*owner*/) const noexcept {
    return internals::of(engine_).endpoint().is_cpu();
  }

  [[nodiscard]] bool single_threaded() const noexcept {
    return internals::of(engine_).endpoint().single_threaded();
  }

  [[nodiscard]] static route_info route(const cl_copy_end& to, const cl_copy_end& from) noexcept {
    if (to.queue->context() != from.queue->context()) {
      return {copy_route::host, "their contexts differ"};
    }
    if ((to.buffer == nullptr) != (from.buffer == nullptr) &&
        !(to.can_be_a_buffer() && from.can_be_a_buffer())) {
      return {copy_route::host, "no command copies between a buffer and a wrapped SVM pointer"};
    }
    return {copy_route::device, "both are in one context"};
  }

  void copy_boxes(const cl_copy_end& to, const cl_copy_end& from,
                  std::span<const box_copy> boxes) const {
    in_both_orders(to, from, [&](cl_command_queue on) { cl_copy_boxes(on, to, from, boxes); });
  }

  [[nodiscard]] const char* cannot_copy_blocks(const cl_copy_end& to,
                                               const cl_copy_end& from) const noexcept {
    if (const route_info way = route(to, from); way.route == copy_route::host) return way.reason;
    const char* refusal = cl_keeps_kernels_out(to.buffer, to.flags, CL_MEM_READ_ONLY);
    if (refusal == nullptr)
      refusal = cl_keeps_kernels_out(from.buffer, from.flags, CL_MEM_WRITE_ONLY);
    return refusal != nullptr ? refusal : block_kernel().obstacle();
  }

  void copy_blocks(const cl_copy_end& to, const cl_copy_end& from, const block_copy& blocks) const {
    const bool by_kernel = cannot_copy_blocks(to, from) == nullptr && block_kernel().load();
    in_both_orders(to, from, [&](cl_command_queue on) {
      if (by_kernel) {
        block_kernel().enqueue(on, {to.buffer, to.pointer, to.offset},
                               {from.buffer, from.pointer, from.offset}, blocks);
      } else {
        as_boxes(blocks, [&](auto boxes) { cl_copy_boxes(on, to, from, boxes); });
      }
    });
  }

 protected:
  [[nodiscard]] backend_info describe_as(const char* name, std::string mode,
                                         std::string reason) const {
    return {name, cl_device_text(device_id(), CL_DEVICE_NAME), std::move(mode), std::move(reason),
            max_allocation_};
  }

  void check_size(std::size_t bytes) const {
    if (bytes <= max_allocation_) return;
    throw out_of_memory{"cannot allocate " + std::to_string(bytes) +
                        " bytes at once: this device's limit is " +
                        std::to_string(max_allocation_) + "; split the data, or use a scratchpad"};
  }

  /// Copies to or from `host` behind the queue's work: staged, or else by calls of
  /// `blocking_copy(pointer, offset, bytes)`.
  template <class Byte, class Native, class Copy>
  void exchange(std::span<Byte> host, const Native& memory, std::size_t offset,
                Copy blocking_copy) const {
    auto& stager = internals::of(engine_);
    if (stager.worth_staging(host)) {
      return stager.stage(host, cl_link::address_of(memory, offset), cl_link::event_of(record()));
    }
    if (stager.endpoint().shares_memory()) return blocking_copy(host.data(), offset, host.size());
    // A host range may be mapped SVM, such as a vector on `cl_svm`. Given its address, a discrete
    // device's runtime uses its own stale copy, and OpenCL cannot be asked which kind an address
    // is.
    stager.store().bounce(host, [&](std::byte* buffer, std::size_t at, std::size_t bytes) {
      blocking_copy(buffer, offset + at, bytes);
    });
  }

  /// `repeat_prefix`, with each copy behind the one before.
  template <class Copy>
  void repeat_in_order(std::size_t done, std::size_t bytes, Copy copy) const {
    repeat_prefix(done, bytes, [&](std::size_t at, std::size_t count) {
      order();
      copy(at, count);
    });
  }

  /// The API's fills take a power of two up to 128 bytes, at a multiple of it.
  static bool fills_natively(std::size_t pattern_bytes, std::size_t position) noexcept {
    return pattern_bytes <= 128 && alignment_within(pattern_bytes) == pattern_bytes &&
           position % pattern_bytes == 0;
  }

 private:
  [[nodiscard]] cl_block_kernel& block_kernel() const noexcept {
    return internals::of(engine_).endpoint().block_kernel();
  }

  /// Calls `enqueue(queue)` for work that comes after all the earlier work on the queues of both
  /// ends, and before all their later work. A copy that is `aside` runs on a queue of its own
  /// instead, and is over on return.
  template <class Enqueue>
  void in_both_orders(const cl_copy_end& to, const cl_copy_end& from, Enqueue enqueue) const {
    if (to.aside) {
      const cl::CommandQueue own = cl_make_queue(context(), device_id());
      const auto failure = failure_of([&] { enqueue(own()); });
      cl_check(clFinish(own()), "clFinish");
      return failure ? std::rethrow_exception(failure) : void();
    }
    const cl::CommandQueue& other = (to.queue == this ? from : to).queue->queue();
    if (other() == queue()()) return enqueue(queue()());
    join(other);
    try {
      enqueue(queue()());
      fork(other);
    } catch (...) {
      insist_on([&] { finish(); });  // No fence of the other queue would cover the copy.
      throw;
    }
  }

  std::size_t max_allocation_;
  cl_engine engine_;
};

}  // namespace seam::detail
