#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <utility>

#include <seam/memory/basic_policy.hpp>
#include <seam/memory/detail/loan_claim.hpp>
#include <seam/memory/device_slice.hpp>

namespace seam::detail {

/// Owns a block, or none for zero bytes, and keeps its policy alive.
template <backend B>
class block_handle {
 public:
  explicit block_handle(const B& from) noexcept : policy_{from} {}

  block_handle(const B& from, const allocation_request& request) : policy_{from} {
    if (request.bytes != 0) block_ = &internals::of(policy_).acquire(request);
  }

  block_handle(const B& from, const allocation_request& request, void* existing,
               std::shared_ptr<void> keeper = nullptr)
      : block_handle{from} {
    if (request.bytes == 0) return;
    if (existing == nullptr) {
      throw std::invalid_argument{"a null pointer has no elements to share; give a size of 0"};
    }
    block_ = &internals::of(policy_).adopt(request, existing, std::move(keeper));
    // Its owner may have left work on the queue, which the first map has to wait for.
    if (request.home == side::device) assume_in_use(*block_, request.where);
  }

  block_handle(block_handle&& other) noexcept : block_handle{other.policy_} {
    std::swap(block_, other.block_);
  }

  block_handle& operator=(block_handle&& other) noexcept {
    block_handle taken{std::move(other)};
    std::swap(policy_, taken.policy_);
    std::swap(block_, taken.block_);
    return *this;
  }

  ~block_handle() {
    if (block_ != nullptr) block_->owner.release(*block_);
  }

  [[nodiscard]] const B& policy() const noexcept { return policy_; }

  [[nodiscard]] region<driver_of<B>> whole() const noexcept {
    if (block_ == nullptr) return {};
    return {block_, 0, block_->bytes.load(std::memory_order_relaxed)};
  }

 private:
  B policy_;
  block_of<B>* block_ = nullptr;
};

}  // namespace seam::detail
