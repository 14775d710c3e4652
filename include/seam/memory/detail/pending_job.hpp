#pragma once

#include <chrono>
#include <memory>
#include <utility>

#include <seam/memory/detail/copy_order.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/platform/fork.hpp>

namespace seam::detail {

/// A job that has yet to be entered.
template <class Job, class... Args>
std::shared_ptr<Job> make_job(Args&&... args) {
  prepare_for_jobs();
  return make_shared_in_process<Job>(std::forward<Args>(args)...);
}

/// The user's hold on an entered job, inside a `pending_copy` or a `pending_map`.
class pending_job {
 public:
  pending_job() = default;
  explicit pending_job(std::shared_ptr<copy_job> job) noexcept : job_{std::move(job)} {}
  pending_job(pending_job&& other) noexcept { swap(other); }

  pending_job& operator=(pending_job&& other) noexcept {
    pending_job{std::move(other)}.swap(*this);
    return *this;
  }

  /// A failure that nobody has been told of goes to the error handler.
  ~pending_job() {
    if (!job_ || made_in_.inherited()) return;
    was_ready_ = false;
    report_failure_of([this] { wait(); });
  }

  [[nodiscard]] bool valid() const noexcept { return job_ != nullptr; }

  [[nodiscard]] bool ready_by(std::chrono::steady_clock::time_point deadline) const noexcept {
    return was_ready_ = !job_ || copies().wait_until(*job_, deadline);
  }

  void wait() const {
    if (!job_) return;
    copies().wait(*job_);
    // Ending a freed buffer may wait for the device, which a wait after `ready` must not.
    const auto memory =
        was_ready_ ? decltype(job_->kept_memory){} : std::exchange(job_->kept_memory, {});
    const auto ends = std::exchange(job_->kept_ends, {});
    copies().throw_once(*job_);
  }

 private:
  void swap(pending_job& other) noexcept {
    std::swap(job_, other.job_);
    std::swap(made_in_, other.made_in_);
    std::swap(was_ready_, other.was_ready_);
  }

  std::shared_ptr<copy_job> job_;
  process_stamp made_in_;
  mutable bool was_ready_ = false;
};

}  // namespace seam::detail
