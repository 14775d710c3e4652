#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>

#include <seam/core/size.hpp>
#include <seam/host/detail/copy_workers.hpp>
#include <seam/scratch/engine.hpp>

namespace seam {

/// Copies on a fixed set of threads, which sleep when idle. A thread that waits for a copy that
/// has not started runs it itself.
class thread_engine {
 public:
  /// Starts `threads` workers, which the copies of this engine share.
  /// @throws std::invalid_argument if `threads` is 0; std::system_error if one cannot start.
  explicit thread_engine(size_arg threads = 2) {
    if (threads == 0) {
      throw std::invalid_argument{"a thread_engine needs a thread; inline_engine needs none"};
    }
    workers_ = std::make_shared<detail::copy_workers>(threads);
  }

  /// The number of workers.
  [[nodiscard]] std::size_t threads() const noexcept { return workers_->size(); }

  /// Queues `job`.
  void submit(transfer& job) const noexcept { workers_->submit(job); }
  /// Takes `job` back unless it has started.
  bool withdraw(transfer& job) const noexcept { return workers_->withdraw(job); }
  /// Runs `job` on this thread unless it has started.
  void assist(transfer& job) const noexcept {
    if (withdraw(job)) job.run_and_complete();
  }

 private:
  std::shared_ptr<detail::copy_workers> workers_;
};

static_assert(engine<thread_engine>);

}  // namespace seam
