#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <utility>

#include <seam/memory/basic_policy.hpp>
#include <seam/memory/detail/loan_claim.hpp>
#include <seam/memory/device_slice.hpp>

namespace seam::detail {

/// Lets the pending copies of a buffer keep it alive, through the pin that this returns. The user's
/// own memory is the user's again as soon as it is freed, so its copies are waited for instead.
template <driver D>
[[gnu::noinline]] std::shared_ptr<const void> leave_to_copies(block<D>& freed) noexcept {
  const array_bytes bytes = bytes_in(freed, {.bytes = freed.capacity});
  std::shared_ptr<const void> pin;
  if (freed.home == side::device && !freed.adopted && !copies().are_done({bytes, true})) {
    failure_of([&] { pin = std::make_shared<guard>(pin_block(freed)); });
  }
  copies().part_with(bytes, pin);
  return pin;
}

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
    // The user may have queued work on this memory, which the first map has to wait for.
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
    if (block_ == nullptr) return;
    // The pin is given up last, so that the block is freed here if no copy has taken it over.
    const std::shared_ptr<const void> pin = copies().any() ? leave_to_copies(*block_) : nullptr;
    block_->owner.release(*block_);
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
