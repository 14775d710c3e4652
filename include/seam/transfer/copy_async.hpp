#pragma once

#include <chrono>
#include <utility>

#include <seam/memory/detail/pending_job.hpp>
#include <seam/memory/detail/time_limit.hpp>
#include <seam/transfer/copy.hpp>
#include <seam/transfer/detail/async_copy.hpp>

namespace seam {

/// A copy that is on its way: see `copy_async`. It may outlive the buffers and their policies. Its
/// destructor waits, and a failure that nobody has been told of then goes to the error handler.
class pending_copy {
 public:
  /// No copy, so it is ready.
  pending_copy() = default;

  /// Whether it has a copy, finished or not. It has none after a move, or if there were no
  /// elements.
  [[nodiscard]] bool valid() const noexcept { return job_.valid(); }

  /// Whether `wait` would return, or throw, at once.
  [[nodiscard]] bool ready() const noexcept { return job_.ready_by({}); }

  /// Waits until the copy is over, and helps with it meanwhile. Further calls do nothing.
  /// @throws what made the copy fail, unless a later use of its target has thrown that.
  /// @throws unsupported in a forked child, unless the copy was over at the fork.
  void wait() const { job_.wait(); }

  /// Like `wait`, but returns false if the copy is not over within `limit`.
  template <class Rep, class Period>
  [[nodiscard]] bool wait_for(const std::chrono::duration<Rep, Period>& limit) const {
    if (!job_.ready_by(detail::deadline_after(limit))) return false;
    wait();
    return true;
  }

 private:
  friend detail::internals;

  explicit pending_copy(detail::pending_job&& job) noexcept : job_{std::move(job)} {}

  detail::pending_job job_;
};

/// Starts what `copy` does, and returns without waiting for a device or a disk. Whatever seam does
/// later to the bytes of either end follows it. A buffer, a file or a container of a policy may be
/// destroyed meanwhile, and a temporary is moved into the copy. Any other host memory or
/// `box_source` must stay alive, and untouched by other code, until the copy is over.
/// @throws what `copy` throws before it moves any data.
template <copy_end From, copy_end To>
[[nodiscard]] pending_copy copy_async(From&& from, To&& to,
                                      source_site where = source_site::here()) try {
  if (!detail::check_operands(from, to)) return {};
  auto source = detail::lasting_end_of(std::forward<From>(from));
  auto target = detail::lasting_end_of(std::forward<To>(to));
  const detail::trace_range range{"copy_async", target.shape.bytes()};
  detail::refuse_mismatch(source, target);
  return detail::internals::make<pending_copy>(
      detail::start_copy(std::move(source), std::move(target), where));
} catch (...) {
  detail::interrupt_target(to);
  throw;
}

}  // namespace seam
