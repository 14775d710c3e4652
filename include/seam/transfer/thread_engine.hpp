#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>

#include <seam/platform/fork.hpp>
#include <seam/shape/size.hpp>
#include <seam/transfer/detail/blocking_copies.hpp>
#include <seam/transfer/engine.hpp>

namespace seam {

/// Copies on a fixed set of threads, which sleep when idle. A thread that waits for a copy that has
/// not started runs it itself. While tiles under 32 KiB keep coming, one that nobody waits for may
/// start 0.2 ms late, which spares a wake-up for each.
class thread_engine {
 public:
  /// Starts `threads` workers, which the copies of this engine share.
  /// @throws std::invalid_argument unless `threads` is 1 to 4,096; std::system_error if one cannot
  /// start.
  explicit thread_engine(size_arg threads = 2) {
    copies_ = detail::make_shared_in_process<detail::blocking_copies>(
        detail::checked_count("thread_engine's threads", threads, 1, 4096));
  }

  /// The number of workers.
  [[nodiscard]] std::size_t threads() const noexcept { return copies_->threads(); }

  /// Queues `job`.
  void submit(transfer& job) const noexcept { copies_->submit(job); }
  /// Takes `job` back unless it has started.
  bool withdraw(transfer& job) const noexcept { return copies_->withdraw(job); }
  /// Runs `job` on this thread unless it has started.
  void assist(transfer& job) const noexcept {
    if (withdraw(job)) job.run_and_complete();
  }

 private:
  std::shared_ptr<detail::blocking_copies> copies_;
};

static_assert(engine<thread_engine>);

}  // namespace seam
