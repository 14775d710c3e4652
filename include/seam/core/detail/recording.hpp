#pragma once

#include <cstddef>
#include <unordered_map>
#include <utility>
#include <vector>

#include <seam/core/detail/claim.hpp>
#include <seam/core/detail/guard.hpp>
#include <seam/core/driver.hpp>
#include <seam/core/error.hpp>
#include <seam/core/size.hpp>

namespace seam::detail {

/// The loans that were taken during one `seam::capture`, whatever their policies. It keeps their
/// blocks alive, and takes the loans again for each launch.
class recording {
 public:
  using lend_again = guard (*)(void* block, const handover& change);

  [[nodiscard]] bool knows(void* block) const { return blocks_.contains(block); }

  /// For work that would run now, and so before the recorded work that it was meant to follow.
  /// @throws unsupported if it conflicts with a recorded loan.
  void refuse_if_recorded(void* block, const handover& change) const {
    const auto found = blocks_.find(block);
    if (found == blocks_.end()) return;
    for (const handover& loan : found->second.loans) {
      if (!claim{change}.races_with(claim{loan})) continue;
      throw unsupported{
          "the graph that is being captured uses this buffer, but this call would run now, on a "
          "stream that is not captured; make it between launches, or give the buffer the captured "
          "policy"};
    }
  }

  /// `pin` is a claim that keeps its block alive, and conflicts with nothing.
  void add_block(guard pin, lend_again lend) {
    void* const block = pin.block();
    blocks_.emplace(block, used_block{std::move(pin), lend, {}});
  }

  /// Ranges that overlap become one, or a launch's loans would conflict with each other.
  void add_loan(void* block, handover change) {
    std::vector<handover>& loans = blocks_.at(block).loans;
    loans.reserve(loans.size() + 1);
    std::erase_if(loans, [&](const handover& other) {
      const std::size_t begin = smaller(change.offset, other.offset);
      const std::size_t end = larger(change.offset + change.bytes, other.offset + other.bytes);
      if (end - begin >= change.bytes + other.bytes) return false;
      change.offset = begin;
      change.bytes = end - begin;
      if (other.mode != access_mode::read_only) change.mode = access_mode::read_write;
      return true;
    });
    loans.push_back(change);
  }

  /// Notes a queue whose memory the graph uses.
  void add_queue(void* queue) {
    for (const void* const known : queues_) {
      if (known == queue) return;
    }
    queues_.push_back(queue);
  }

  [[nodiscard]] const std::vector<void*>& queues() const noexcept { return queues_; }

  /// @throws coherence_error if a guard conflicts with one of the loans; none is then held.
  [[nodiscard]] std::vector<guard> lend_all() const {
    std::vector<guard> held;
    held.reserve(blocks_.size());
    for (const auto& [block, used] : blocks_) {
      for (const handover& change : used.loans) held.push_back(used.lend(block, change));
    }
    return held;
  }

 private:
  struct used_block {
    guard pin;
    lend_again lend;
    std::vector<handover> loans;
  };

  std::unordered_map<void*, used_block> blocks_;  // A std::map crashes hipcc 5.2.
  std::vector<void*> queues_;
};

/// The recording of the `seam::capture` that this thread is in, if any.
inline thread_local recording* open_recording = nullptr;

/// For work on a block that no graph can hold.
inline void refuse_if_recorded(void* block, const handover& change) {
  if (open_recording != nullptr) open_recording->refuse_if_recorded(block, change);
}

}  // namespace seam::detail
