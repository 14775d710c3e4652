#pragma once

#include <cstdint>
#include <exception>
#include <utility>

namespace seam::detail {

/// The ways in which one kind of claim ends.
struct guard_ops {
  /// Ends the claim. If this throws, it is still held.
  void (*end)(void* block, std::uint64_t id);
  /// Called from a destructor after `end` has thrown. It removes the claim whatever happens, and
  /// keeps or reports `failure`.
  void (*abandon)(void* block, std::uint64_t id, const std::exception_ptr& failure) noexcept;
};

/// What a guard keeps alive besides its block: the tile that it was taken from.
class guard_owner {
 public:
  virtual void guard_ended() noexcept = 0;

 protected:
  ~guard_owner() = default;
};

/// Owns one claim, whatever the policy.
class guard {
 public:
  guard() = default;
  guard(void* block, std::uint64_t id, const guard_ops& ops) noexcept
      : block_{block}, id_{id}, ops_{&ops} {}

  guard(guard&& other) noexcept
      : block_{std::exchange(other.block_, nullptr)},
        id_{other.id_},
        ops_{other.ops_},
        owner_{other.owner_} {}

  guard& operator=(guard&& other) noexcept {
    if (this != &other) {
      end_quietly();
      block_ = std::exchange(other.block_, nullptr);
      id_ = other.id_;
      ops_ = other.ops_;
      owner_ = other.owner_;
    }
    return *this;
  }

  ~guard() { end_quietly(); }

  void end() {
    if (block_ == nullptr) return;
    ops_->end(block_, id_);
    ended();
  }

  /// Changes how the claim will end.
  void end_with(const guard_ops& ops) noexcept { ops_ = &ops; }

  /// Notifies `owner` when the claim has ended.
  void keep(guard_owner& owner) noexcept { owner_ = &owner; }

  void abandon(const std::exception_ptr& failure) noexcept {
    if (block_ == nullptr) return;
    ops_->abandon(block_, id_, failure);
    ended();
  }

  [[nodiscard]] void* block() const noexcept { return block_; }

 private:
  void ended() noexcept {
    block_ = nullptr;
    if (owner_ != nullptr) owner_->guard_ended();
  }

  void end_quietly() noexcept {
    try {
      end();
    } catch (...) {
      abandon(std::current_exception());
    }
  }

  void* block_ = nullptr;
  std::uint64_t id_ = 0;
  const guard_ops* ops_ = nullptr;
  guard_owner* owner_ = nullptr;
};

}  // namespace seam::detail
