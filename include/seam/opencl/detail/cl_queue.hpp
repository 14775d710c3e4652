#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <mutex>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include <seam/core/driver.hpp>
#include <seam/core/error_handler.hpp>
#include <seam/core/size.hpp>
#include <seam/opencl/cl_engine.hpp>
#include <seam/opencl/detail/cl_api.hpp>

namespace seam::detail {

/// The last unmap of one allocation, which a map on another queue has to wait for.
class cl_last_unmap {
 public:
  cl_last_unmap() = default;
  cl_last_unmap(cl_last_unmap&& other) noexcept : event{std::move(other.event)} {}
  cl_last_unmap& operator=(cl_last_unmap&& other) noexcept {
    event() = std::exchange(other.event(), event());
    return *this;
  }
  ~cl_last_unmap() = default;

  std::mutex mutex;  // Never contended while the allocation moves.
  cl::Event event;
  bool on_policy_queue = false;
};

/// What the OpenCL drivers share: the user's queue and its fences, and a second queue on which a
/// map passes work that does not concern it.
class cl_queue {
 public:
  using fence = cl::Event;

  static constexpr bool drains = true;

  explicit cl_queue(const cl::CommandQueue& queue)
      : queue_{cl_checked(queue)},
        context_{cl_queue_property<cl_context>(queue(), CL_QUEUE_CONTEXT), true},
        device_{cl_queue_property<cl_device_id>(queue(), CL_QUEUE_DEVICE)},
        out_of_order_{cl_is_out_of_order(queue())},
        max_allocation_{cl_device_property<cl_ulong>(device_, CL_DEVICE_MAX_MEM_ALLOC_SIZE)},
        side_{cl_make_queue(context(), device_)},
        engine_{queue} {}

  cl_queue(const cl_queue&) = delete;
  cl_queue& operator=(const cl_queue&) = delete;

  // Intel's runtime deadlocks if a pending command, such as the last unmap, is left with the last
  // reference to an out-of-order queue. No data depends on this wait, so its result is not needed.
  ~cl_queue() {
    if (out_of_order_) clFinish(queue_());
  }

  [[nodiscard]] const cl::CommandQueue& queue() const noexcept { return queue_; }
  [[nodiscard]] cl_context context() const noexcept { return context_(); }
  [[nodiscard]] cl_device_id device_id() const noexcept { return device_; }

  [[nodiscard]] cl_engine default_engine() const noexcept { return engine_; }

  [[nodiscard]] fence record() const { return marker_on(queue_()); }

  static bool reached(const fence& mark) { return cl_reached(mark()); }

  static void wait(const fence& mark) { cl_check(clWaitForEvents(1, &mark()), "clWaitForEvents"); }

  void finish() const { cl_check(clFinish(queue_()), "clFinish"); }

  /// An unmap on the policy's queue is behind whatever was enqueued while the guard was held.
  template <class Memory>
  [[nodiscard]] bool settled(Memory& of) const {
    const std::unique_lock lock{of.last_unmap.mutex, std::try_to_lock};
    if (!lock) return false;  // Another thread's map may be waiting for that unmap.
    if (!of.last_unmap.on_policy_queue) return true;
    cl_check(clFlush(queue_()), "clFlush");
    return reached(of.last_unmap.event);
  }

  void order() const {
    if (out_of_order_) barrier_on(queue_());
  }

  void fork(const cl::CommandQueue& other) const {
    if (cl_queue_property<cl_context>(cl_checked(other)(), CL_QUEUE_CONTEXT) != context()) {
      throw std::invalid_argument{"a loan extends only to queues of its policy's context"};
    }
    cl_follow(other(), record()());
  }

  void join(const cl::CommandQueue& other) const { cl_follow(queue_(), marker_on(other())()); }

  void join(const cl::Event& event) const {
    auto* const source = cl_info<cl_command_queue>(clGetEventInfo, "clGetEventInfo", event(),
                                                   CL_EVENT_COMMAND_QUEUE);
    if (source != nullptr) cl_check(clFlush(source), "clFlush");
    cl_follow(queue_(), event());
  }

 protected:
  [[nodiscard]] backend_info describe_as(const char* name, std::string mode,
                                         std::string reason) const {
    return {name, cl_device_text(device_, CL_DEVICE_NAME), std::move(mode), std::move(reason),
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
    const auto by_driver = [&] {
      if (stager.site().shares_memory()) return blocking_copy(host.data(), offset, host.size());
      bounce(host, [&](std::byte* piece, std::size_t at, std::size_t bytes) {
        blocking_copy(piece, offset + at, bytes);
      });
    };
    stager.copy(host, cl_link::address_of(memory, offset), [this] { return record(); }, by_driver);
  }

  static cl_map_flags map_flags(const handover& change) noexcept {
    if (!change.contents) return CL_MAP_WRITE_INVALIDATE_REGION;
    return change.mode == access_mode::read_only ? CL_MAP_READ : CL_MAP_READ | CL_MAP_WRITE;
  }

  /// `enqueue(queue, count, events)` makes the blocking map call.
  template <class Enqueue>
  void map(cl_last_unmap& last, const handover& change, Enqueue&& enqueue) const {
    // Held throughout: PoCL 3.1 lets another reader's unmap free the record of a map in progress.
    const std::lock_guard lock{last.mutex};
    if (change.wait != queue_wait::never) {
      order();
      return enqueue(queue_(), 0U, nullptr);
    }
    if (!last.on_policy_queue) return enqueue(side_(), 0U, nullptr);
    cl_check(clFlush(queue_()), "clFlush");
    enqueue(side_(), 1U, &last.event());
  }

  /// `enqueue(queue, count, events, done)` makes the unmap call. It goes where the map went; the
  /// start of a loan has nothing to pass, and goes to the policy's queue.
  template <class Enqueue>
  void unmap(cl_last_unmap& last, const handover& change, side home, Enqueue&& enqueue) const {
    const bool starts_loan = home == side::host && change.cause == handover_cause::guard;
    const bool on_policy_queue = starts_loan || change.wait != queue_wait::never;
    const std::lock_guard lock{last.mutex};
    // The end of that loan waits for the queue, so nothing will need an event.
    if (starts_loan && !out_of_order_) return enqueue(queue_(), 0U, nullptr, nullptr);
    const bool chained = !on_policy_queue && last.on_policy_queue;
    if (chained) cl_check(clFlush(queue_()), "clFlush");
    cl::Event done;
    enqueue(on_policy_queue ? queue_() : side_(), chained ? 1U : 0U,
            chained ? &last.event() : nullptr, &done());
    std::swap(last.event(), done());
    last.on_policy_queue = on_policy_queue;
    if (on_policy_queue && !out_of_order_) return;
    // The unmap cannot be taken back or repeated, so if it cannot be ordered it is waited for, and
    // nothing is thrown: the caller would try again.
    if ((!on_policy_queue && clFlush(side_()) != CL_SUCCESS) ||
        (change.cause == handover_cause::guard &&
         cl_follow(queue_(), out_of_order_, last.event()) != CL_SUCCESS)) {
      report_failure_of([&] { wait(last.event); });
    }
  }

  /// Fills `bytes` from a filled prefix of `done` by `copy(to_offset, bytes)`, from the start.
  template <class Copy>
  void double_up(std::size_t done, std::size_t bytes, Copy&& copy) const {
    for (; done < bytes; done *= 2) {
      order();
      copy(done, smaller(bytes - done, done));
    }
  }

  /// The API's fills take a power of two up to 128 bytes, at a multiple of it.
  static bool fills_natively(std::size_t pattern_bytes, std::size_t position) noexcept {
    return pattern_bytes <= 128 && alignment_within(pattern_bytes) == pattern_bytes &&
           position % pattern_bytes == 0;
  }

 private:
  // A host range may be mapped SVM, such as a vector on `cl_svm`. Given its address, a discrete
  // device's runtime uses its own stale copy, and OpenCL cannot be asked which kind an address is.
  template <class Byte, class Copy>
  static void bounce(std::span<Byte> host, Copy copy) {
    constexpr std::size_t most = std::size_t{1} << 20U;
    const std::unique_ptr<std::byte[]> piece{new std::byte[smaller(host.size(), most)]};
    for (std::size_t at = 0; at < host.size(); at += most) {
      const std::size_t bytes = smaller(host.size() - at, most);
      if constexpr (std::is_const_v<Byte>) std::memcpy(piece.get(), &host[at], bytes);
      copy(piece.get(), at, bytes);
      if constexpr (!std::is_const_v<Byte>) std::memcpy(&host[at], piece.get(), bytes);
    }
  }

  // Flushed, because nothing else may wait for or poll an event whose queue was not.
  static cl::Event marker_on(cl_command_queue queue) {
    cl::Event mark;
    cl_check(clEnqueueMarkerWithWaitList(queue, 0, nullptr, &mark()),
             "clEnqueueMarkerWithWaitList");
    cl_check(clFlush(queue), "clFlush");
    return mark;
  }

  static void barrier_on(cl_command_queue queue) {
    cl_check(clEnqueueBarrierWithWaitList(queue, 0, nullptr, nullptr),
             "clEnqueueBarrierWithWaitList");
  }

  cl::CommandQueue queue_;
  cl::Context context_;
  cl_device_id device_;
  bool out_of_order_;
  std::size_t max_allocation_;
  cl::CommandQueue side_;
  cl_engine engine_;
};

}  // namespace seam::detail
