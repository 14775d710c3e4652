#pragma once

#include <utility>

#include <seam/memory/detail/fence_pacer.hpp>
#include <seam/memory/detail/timeline.hpp>
#include <seam/memory/driver_traits.hpp>
#include <seam/memory/error.hpp>
#include <seam/platform/fork.hpp>

namespace seam::detail {

/// A policy's driver, and what is known of its queue: how far the work has got, and whether it may
/// be waited for.
template <driver D>
struct queue_state {
  template <class... Args>
  explicit queue_state(std::in_place_t /*tag*/, Args&&... args)
      : driver(std::forward<Args>(args)...) {}

  /// Whether a capture keeps the queue from being waited for, as far as the driver can tell.
  [[nodiscard]] bool is_capturing() noexcept {
    try {
      return driver_traits<D>::capturing(driver);
    } catch (const unsupported&) {
      return true;  // The null stream is unusable while another is being captured.
    } catch (...) {
      return false;
    }
  }

  /// Whether `line.wait(work)` is allowed now. It asks about the queue only if the wait would use
  /// it, since the user may have destroyed a queue whose work is over.
  [[nodiscard]] bool can_wait(ticket work) noexcept {
    constexpr bool hidden = requires { requires D::fence::hidden_by_capture; };
    return (hidden ? line.passed(work) : line.marked(work)) || !is_capturing();
  }

  /// @throws unsupported in a forked child, which has no device and would wait for it for ever.
  void check_process() const {
    if (driver_traits<D>::synchronous || !made_in.inherited()) return;
    throw unsupported{
        "this policy was opened before the process forked, and a child cannot reach its device; "
        "fork first, or start the child with exec"};
  }

  D driver;
  timeline<D> line{driver};
  fence_pacer<D> pacer{line};
  process_stamp made_in;
};

}  // namespace seam::detail
