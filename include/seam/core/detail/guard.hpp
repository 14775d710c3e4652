#pragma once

#include <cstddef>
#include <exception>
#include <utility>

namespace seam::detail {

/// The ways in which one kind of claim ends.
struct guard_ops {
  /// Ends the claim. If this throws, it is still held.
  void (*end)(void* block, std::size_t slot);
  /// Ends it at all costs, and keeps `failure` for the user.
  void (*abandon)(void* block, std::size_t slot, const std::exception_ptr& failure) noexcept;
};

/// Owns one claim, whatever the policy.
class guard {
 public:
  guard() = default;
  guard(void* block, std::size_t slot, const guard_ops& ops) noexcept
      : block_{block}, slot_{slot}, ops_{&ops} {}

  guard(guard&& other) noexcept
      : block_{std::exchange(other.block_, nullptr)}, slot_{other.slot_}, ops_{other.ops_} {}

  guard& operator=(guard&& other) noexcept {
    if (this != &other) {
      end_quietly();
      block_ = std::exchange(other.block_, nullptr);
      slot_ = other.slot_;
      ops_ = other.ops_;
    }
    return *this;
  }

  ~guard() { end_quietly(); }

  void end() {
    if (block_ == nullptr) return;
    ops_->end(block_, slot_);
    block_ = nullptr;
  }

  /// Changes how the claim will end.
  void end_with(const guard_ops& ops) noexcept { ops_ = &ops; }

  void abandon(const std::exception_ptr& failure) noexcept {
    if (block_ != nullptr) ops_->abandon(std::exchange(block_, nullptr), slot_, failure);
  }

  [[nodiscard]] void* block() const noexcept { return block_; }

 private:
  void end_quietly() noexcept {
    try {
      end();
    } catch (...) {
      abandon(std::current_exception());
    }
  }

  void* block_ = nullptr;
  std::size_t slot_ = 0;
  const guard_ops* ops_ = nullptr;
};

}  // namespace seam::detail
