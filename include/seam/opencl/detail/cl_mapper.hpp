#pragma once

#include <mutex>
#include <utility>

#include <seam/memory/driver.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/opencl/detail/cl_api.hpp>
#include <seam/opencl/detail/cl_queue.hpp>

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

/// Orders maps and unmaps. It has a second queue, on which a map overtakes work that does not
/// concern it.
class cl_mapper : public cl_queue {
 public:
  static constexpr bool drains = true;

  explicit cl_mapper(const cl::CommandQueue& on)
      : cl_queue{on}, side_{cl_make_queue(context(), device_id())} {}

  /// An unmap on the policy's queue is behind whatever was enqueued while the guard was held.
  template <class Memory>
  [[nodiscard]] bool settled(Memory& of) const {
    const std::unique_lock lock{of.last_unmap.mutex, std::try_to_lock};
    if (!lock) return false;  // Another thread's map may be waiting for that unmap.
    if (!of.last_unmap.on_policy_queue) return true;
    cl_check(clFlush(queue()()), "clFlush");
    return reached(of.last_unmap.event);
  }

 protected:
  static cl_map_flags map_flags(const handover& change) noexcept {
    if (!change.contents) return CL_MAP_WRITE_INVALIDATE_REGION;
    return change.mode == access_mode::read_only ? CL_MAP_READ : CL_MAP_READ | CL_MAP_WRITE;
  }

  /// Waits, with no lock held, for an unmap that may be behind kernels and that the next map
  /// follows.
  void await_unmap(cl_last_unmap& last) const {
    std::unique_lock lock{last.mutex};
    if (!last.on_policy_queue) return;
    const cl::Event unmapped = last.event;
    lock.unlock();
    cl_check(clFlush(queue()()), "clFlush");
    wait(unmapped);
  }

  /// `enqueue(queue, count, events)` makes the blocking map call.
  template <class Enqueue>
  void map(cl_last_unmap& last, const handover& change, Enqueue&& enqueue) const {
    // Held throughout: PoCL 3.1 lets another reader's unmap free the record of a map in progress.
    const std::lock_guard lock{last.mutex};
    if (change.wait != queue_wait::never) {
      order();
      return enqueue(queue()(), 0U, nullptr);
    }
    if (!last.on_policy_queue) return enqueue(side_(), 0U, nullptr);
    cl_check(clFlush(queue()()), "clFlush");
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
    if (starts_loan && !out_of_order()) return enqueue(queue()(), 0U, nullptr, nullptr);
    const bool chained = !on_policy_queue && last.on_policy_queue;
    if (chained) cl_check(clFlush(queue()()), "clFlush");
    cl::Event done;
    enqueue(on_policy_queue ? queue()() : side_(), chained ? 1U : 0U,
            chained ? &last.event() : nullptr, &done());
    std::swap(last.event(), done());
    last.on_policy_queue = on_policy_queue;
    if (on_policy_queue && !out_of_order()) return;
    // The unmap cannot be taken back or repeated, so if it cannot be ordered it is waited for, and
    // nothing is thrown: the caller would try again.
    if ((!on_policy_queue && clFlush(side_()) != CL_SUCCESS) ||
        (change.cause == handover_cause::guard &&
         cl_follow(queue()(), out_of_order(), last.event()) != CL_SUCCESS)) {
      report_failure_of([&] { wait(last.event); });
    }
  }

 private:
  cl::CommandQueue side_;
};

}  // namespace seam::detail
