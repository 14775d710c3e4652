#pragma once

#include <chrono>
#include <cstddef>
#include <exception>
#include <memory>
#include <utility>
#include <vector>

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

/// The user's hold on an entered job, or on all those of a batch, inside a `pending_copy` or a
/// `pending_map`.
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

  /// Makes room for `add` to take that many jobs.
  void reserve(std::size_t jobs) { earlier_.reserve(jobs); }

  /// Takes over the one job of `next`.
  void add(pending_job&& next) noexcept {
    if (job_) earlier_.push_back(std::move(job_));
    job_ = std::move(next.job_);
  }

  [[nodiscard]] bool valid() const noexcept { return job_ != nullptr; }

  [[nodiscard]] bool ready_by(std::chrono::steady_clock::time_point deadline) const noexcept {
    if (made_in_.inherited()) return true;  // There `wait` returns or throws at once.
    for (; known_done_ < earlier_.size(); ++known_done_) {
      if (!copies().wait_until(*earlier_[known_done_], deadline)) return false;
    }
    return was_ready_ = !job_ || copies().wait_until(*job_, deadline);
  }

  /// Waits for all the jobs, and throws the first failure among them.
  void wait() const {
    if (!job_) return;
    std::exception_ptr first;
    const auto wait_for = [&](copy_job& job) {
      const std::exception_ptr failure = failure_of([&] { finish(job); });
      if (!first) first = failure;
    };
    for (const auto& each : earlier_) wait_for(*each);
    wait_for(*job_);
    if (first) std::rethrow_exception(first);
  }

 private:
  void finish(copy_job& job) const {
    if (made_in_.inherited()) return copy_order::check_inherited(job);
    copies().wait(job);
    // Ending a freed buffer may wait for the device, which a wait after `ready` must not.
    const auto memory =
        was_ready_ ? decltype(job.kept_memory){} : std::exchange(job.kept_memory, {});
    const auto ends = std::exchange(job.kept_ends, {});
    copies().throw_once(job);
  }

  void swap(pending_job& other) noexcept {
    std::swap(job_, other.job_);
    std::swap(earlier_, other.earlier_);
    std::swap(known_done_, other.known_done_);
    std::swap(made_in_, other.made_in_);
    std::swap(was_ready_, other.was_ready_);
  }

  std::shared_ptr<copy_job> job_;
  std::vector<std::shared_ptr<copy_job>> earlier_;  // The rest of a batch.
  mutable std::size_t known_done_ = 0;              // Of those.
  process_stamp made_in_;
  mutable bool was_ready_ = false;
};

}  // namespace seam::detail
