#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>

#include <seam/memory/detail/block.hpp>
#include <seam/memory/detail/timeline.hpp>

namespace seam::detail {

/// Freed blocks that the device may still be using, oldest first.
template <driver D>
class retired_blocks {
 public:
  explicit retired_blocks(timeline<D>& line) noexcept : line_{line} {}

  void push(block<D>& freed, ticket work) noexcept {
    const std::lock_guard lock{mutex_};
    freed.last_work = work;
    freed.next = nullptr;
    (head_ == nullptr ? head_ : tail_->next) = &freed;
    tail_ = &freed;
    if (line_.marked(latest_)) unmarked_blocks_ = unmarked_bytes_ = 0;
    if (work > latest_) latest_ = work;
    ++unmarked_blocks_;
    unmarked_bytes_ += freed.capacity;
    empty_.store(false, std::memory_order_relaxed);
  }

  [[nodiscard]] bool empty() const noexcept { return empty_.load(std::memory_order_relaxed); }

  /// Removes a block whose work is over, or returns null. One fence serves a whole batch of frees,
  /// unless `urgent` asks for it now.
  [[nodiscard]] block<D>* pop_finished(bool urgent) {
    if (empty()) return nullptr;
    const std::lock_guard lock{mutex_};
    if (head_ == nullptr) return nullptr;
    if (urgent || unmarked_blocks_ >= batch_blocks || unmarked_bytes_ >= batch_bytes) {
      line_.mark(latest_);
    }
    return line_.poll(head_->last_work) ? pop() : nullptr;
  }

  /// Removes a block whatever the state of its work, or returns null.
  [[nodiscard]] block<D>* pop_any() noexcept {
    const std::lock_guard lock{mutex_};
    return head_ == nullptr ? nullptr : pop();
  }

  /// The work that all of them wait for.
  [[nodiscard]] ticket work() const noexcept {
    const std::lock_guard lock{mutex_};
    return head_ == nullptr ? 0 : latest_;
  }

 private:
  static constexpr std::size_t batch_blocks = 32;
  static constexpr std::size_t batch_bytes = std::size_t{32} << 20U;

  block<D>* pop() noexcept {
    block<D>* const first = head_;
    head_ = first->next;
    empty_.store(head_ == nullptr, std::memory_order_relaxed);
    return first;
  }

  timeline<D>& line_;
  std::atomic<bool> empty_{true};
  mutable std::mutex mutex_;
  block<D>* head_ = nullptr;
  block<D>* tail_ = nullptr;
  ticket latest_ = 0;
  std::size_t unmarked_blocks_ = 0;
  std::size_t unmarked_bytes_ = 0;
};

}  // namespace seam::detail
