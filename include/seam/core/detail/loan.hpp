#pragma once

#include <exception>
#include <memory>
#include <utility>
#include <vector>

#include <seam/core/detail/guard.hpp>
#include <seam/core/driver_traits.hpp>

namespace seam::detail {

/// A loan's claim, with what few loans need: further queues, and handles made for kernels.
template <driver D>
class loan {
 public:
  using queue_type = typename driver_traits<D>::queue_type;

  loan() = default;
  explicit loan(guard&& claim) noexcept : claim_{std::move(claim)} {}
  loan(loan&&) noexcept = default;

  loan& operator=(loan&& other) noexcept {
    if (this != &other) {
      join_quietly();
      claim_ = std::move(other.claim_);
      extras_ = std::move(other.extras_);
    }
    return *this;
  }

  ~loan() { join_quietly(); }

  void end() {
    join();
    claim_.end();
    extras_.reset();
  }

  void also_on(D& device, const queue_type& queue) {
    device.fork(queue);
    extras().device = &device;
    extras_->queues.push_back(queue);
  }

  /// Keeps a driver object alive until the loan ends.
  void keep(std::shared_ptr<void> handle) const { extras().handles.push_back(std::move(handle)); }

 private:
  struct extra_state {
    D* device = nullptr;
    std::vector<queue_type> queues;
    std::vector<std::shared_ptr<void>> handles;
  };

  extra_state& extras() const {
    if (!extras_) extras_ = std::make_unique<extra_state>();
    return *extras_;
  }

  // Once the policy's queue is behind the others, its fences speak for them all.
  void join() {
    if constexpr (requires(D& d, const queue_type& queue) { d.join(queue); }) {
      while (extras_ && !extras_->queues.empty()) {
        extras_->device->join(extras_->queues.back());
        extras_->queues.pop_back();
      }
    }
  }

  void join_quietly() noexcept {
    if (!extras_) return;
    std::exception_ptr failure;
    for (int tries = 0; tries < 2; ++tries) {
      try {
        join();
      } catch (...) {
        if (!failure) failure = std::current_exception();
      }
    }
    if (failure) claim_.abandon(failure);
  }

  guard claim_;
  mutable std::unique_ptr<extra_state> extras_;
};

}  // namespace seam::detail
