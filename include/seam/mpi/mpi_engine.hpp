#pragma once

#include <optional>

#include <seam/mpi/detail/check.hpp>
#include <seam/shape/size.hpp>
#include <seam/transfer/engine.hpp>
#include <seam/transfer/thread_engine.hpp>

namespace seam {

/// Moves the tiles of a `distributed_array` straight between their owners and the mapped slot, on
/// threads that MPI's thread level allows: its own under `MPI_THREAD_MULTIPLE`, and otherwise the
/// caller's. It serves other sources too, so one engine can drive a whole pipeline.
///
/// Below `MPI_THREAD_MULTIPLE`, only the thread that made the array may use its pads. A copy on any
/// other fails with an error that says so.
///
/// A copy is one `MPI_Get` or `MPI_Put` for each row, so wide tiles suit a network best. Whole rows
/// without a halo at their ends are one call for each rank. MPI is never given device memory.
class mpi_engine {
 public:
  /// Keeps up to `threads` tiles on the wire, if MPI allows threads.
  /// @throws error if MPI is not running; what `thread_engine` throws.
  explicit mpi_engine(size_arg threads = 1)
      : workers_{detail::mpi_allows_threads("making an mpi_engine")
                     ? std::make_optional<thread_engine>(threads)
                     : std::nullopt} {}

  /// Whether requests return before their copy, which needs `MPI_THREAD_MULTIPLE`.
  [[nodiscard]] bool asynchronous() const noexcept { return workers_.has_value(); }

  /// Queues `job`, or runs it.
  void submit(transfer& job) const noexcept {
    workers_ ? workers_->submit(job) : job.run_and_complete();
  }
  /// Takes `job` back unless it has started.
  bool withdraw(transfer& job) const noexcept { return workers_ && workers_->withdraw(job); }
  /// Runs `job` on this thread unless it has started.
  void assist(transfer& job) const noexcept {
    if (workers_) workers_->assist(job);
  }

 private:
  std::optional<thread_engine> workers_;
};

static_assert(engine<mpi_engine>);

}  // namespace seam
