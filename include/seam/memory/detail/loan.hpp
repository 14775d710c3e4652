#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <seam/memory/detail/claim_steps.hpp>
#include <seam/memory/detail/guard.hpp>
#include <seam/memory/detail/loan_extension.hpp>
#include <seam/memory/driver_traits.hpp>

namespace seam::detail {

/// A loan's claim, with what few loans need: further claims and queues, and handles made for
/// kernels.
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
    for (; extras_ && !extras_->claims.empty(); extras_->claims.pop_back()) {
      extras_->claims.back().end();
    }
    claim_.end();
    extras_.reset();
  }

  /// Makes another claim on the same block a part of the loan.
  void add(guard&& claim) {
    claim_.block() == nullptr ? void(claim_ = std::move(claim))
                              : extras().claims.push_back(std::move(claim));
  }

  void also_on(block<D>& target, const handover& range, const queue_type& queue) {
    std::optional<loan_extension<D>>& extension = extras().extension;
    (extension ? *extension : extension.emplace(target, range)).add(queue);
  }

  [[nodiscard]] guard& claim() noexcept { return claim_; }

  /// Keeps a driver object alive until the loan ends.
  void keep(std::shared_ptr<void> handle) const { extras().handles.push_back(std::move(handle)); }

 private:
  struct extra_state {
    std::optional<loan_extension<D>> extension;
    std::vector<std::shared_ptr<void>> handles;
    std::vector<guard> claims;
  };

  extra_state& extras() const {
    if (!extras_) extras_ = std::make_unique<extra_state>();
    return *extras_;
  }

  // Call it before the claim ends: the extension refers to the block, which only the claim keeps
  // alive.
  void join() {
    if constexpr (extends_loans<D>) {
      if (!extras_ || !extras_->extension) return;
      extras_->extension->join();
      extras_->extension.reset();
    }
  }

  void join_quietly() noexcept {
    if (!extras_) return;
    if (claim_.block() != nullptr && out_of_reach(*static_cast<block<D>*>(claim_.block()))) {
      static_cast<void>(extras_.release());  // NOLINT(bugprone-unused-return-value)
      return;
    }
    std::exception_ptr failure;
    for (int tries = 0; tries < 2; ++tries) {
      try {
        join();
      } catch (...) {
        if (!failure) failure = std::current_exception();
      }
    }
    extras_->extension.reset();
    if (failure) claim_.abandon(failure);
  }

  guard claim_;
  mutable std::unique_ptr<extra_state> extras_;
};

}  // namespace seam::detail
