#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <seam/memory/buffer.hpp>
#include <seam/shape/coordinates.hpp>

namespace seam::detail {

/// The memory of a pad's slots, its own or the caller's.
template <class T, backend B>
class slot_storage {
 public:
  struct place {
    buffer<T, B>& memory;
    std::size_t offset;
  };

  slot_storage(std::size_t slot_count, std::size_t size, const B& policy)
      : policy_{policy},
        count_{checked_count("scratchpad's slots", slot_count, 1, max_slots)},
        stride_{size},
        per_buffer_{1} {
    // `checked` is indivisible, so that each slot has canaries of its own.
    if constexpr (splittable_backend<B> && !driver_traits<driver_of<B>>::indivisible) {
      stride_ = round_up(size, aligned_elements);
      per_buffer_ = shared_slots;
    }
    owned_.reserve((slot_count - 1) / per_buffer_ + 1);
    for (std::size_t left = slot_count; left > 0; left -= std::min(left, per_buffer_)) {
      const std::size_t bytes = bytes_of<T>(checked_product(std::min(left, per_buffer_), stride_));
      const bool cached = driver_traits<driver_of<B>>::caches_slots(policy.driver());
      owned_.push_back(internals::make<buffer<T, B>>(
          block_handle<B>{policy, {bytes, alignof(T), side::device, {}, cached}}));
    }
    buffers_ = owned_;
    fix_places();
  }

  /// As many slots as fit into each buffer, or one where the policy cannot split.
  slot_storage(std::span<buffer<T, B>> lent, std::size_t size)
      : policy_{first_of(lent).policy()}, stride_{size}, per_buffer_{max_bytes}, buffers_{lent} {
    for (const auto& each : lent) {
      if (each.size() < size || !(each.policy() == policy_)) {
        throw std::invalid_argument{"a scratchpad's buffers must come from one policy and hold " +
                                    std::to_string(size) +
                                    " elements each, the tiling's slot_size()"};
      }
      const bool splits = splittable_backend<B> && size != 0;
      per_buffer_ = std::min(per_buffer_, splits ? each.size() / size : 1);
    }
    count_ = std::min(per_buffer_ * lent.size(), max_slots);
    fix_places();
  }

  [[nodiscard]] const B& policy() const noexcept { return policy_; }
  [[nodiscard]] std::size_t count() const noexcept { return count_; }

  /// Whether the buffers are the caller's, who may take guards on them.
  [[nodiscard]] bool borrowed() const noexcept { return owned_.empty(); }

  [[nodiscard]] place operator[](std::size_t slot) const noexcept {
    // A division costs a tenth of a whole request.
    if (slot < per_buffer_) return {buffers_[0], slot * stride_};
    return {buffers_[slot / per_buffer_], slot % per_buffer_ * stride_};
  }

 private:
  /// The pad's records take over a kilobyte a slot.
  static constexpr std::size_t max_slots = std::size_t{1} << 24U;
  /// Driver allocations are slow, but a guard's cost grows with the guards on its allocation.
  static constexpr std::size_t shared_slots = 32;
  /// Slots start 256 bytes apart, so that no two share a cache line or a flush atom.
  static constexpr std::size_t aligned_elements =
      256 / std::min<std::size_t>(256, alignment_within(sizeof(T)));

  /// Engines reach the slots without loans.
  void fix_places() const {
    for (const auto& each : buffers_) {
      if (auto* const target = internals::of(each).target) fix_place(*target);
    }
  }

  static const buffer<T, B>& first_of(std::span<buffer<T, B>> lent) {
    if (lent.empty()) throw std::invalid_argument{"a scratchpad needs at least one buffer"};
    return lent.front();
  }

  B policy_;
  std::size_t count_ = 0;
  std::size_t stride_;
  std::size_t per_buffer_;
  std::vector<buffer<T, B>> owned_;
  std::span<buffer<T, B>> buffers_;
};

}  // namespace seam::detail
