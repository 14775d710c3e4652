#pragma once

#include "scratch/unreliable.hpp"

#include <seam/seam.hpp>

#include <cstddef>
#include <exception>
#include <memory>

namespace seam::test {

/// Copies only when the test says so. For one thread.
class manual_engine {
 public:
  void submit(transfer& job) {
    ++(job.is_pull() ? state_->pulls : state_->pushes);
    state_->queue.push(job);
  }

  bool withdraw(transfer& job) noexcept { return state_->queue.remove(job); }

  void assist(transfer& job) noexcept {
    if (withdraw(job)) job.run_and_complete();
  }

  void run_all() {
    while (transfer* job = state_->queue.pop()) job->run_and_complete();
  }

  void fail_next() { state_->queue.pop()->complete(std::make_exception_ptr(planted_fault{})); }

  [[nodiscard]] std::size_t pulls() const { return state_->pulls; }
  [[nodiscard]] std::size_t pushes() const { return state_->pushes; }

 private:
  struct state {
    transfer_queue queue;
    std::size_t pulls = 0;
    std::size_t pushes = 0;
  };

  std::shared_ptr<state> state_ = std::make_shared<state>();
};

}  // namespace seam::test
