#pragma once

#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include <seam/memory/detail/claim.hpp>
#include <seam/memory/detail/guard.hpp>
#include <seam/memory/driver.hpp>
#include <seam/memory/error.hpp>
#include <seam/runtime/detail/merged_ranges.hpp>

namespace seam::detail {

/// What a recording does with a block, whatever its policy.
struct recorded_ops {
  guard (*pin)(void* block);  // A claim that keeps the block alive, and conflicts with nothing.
  guard (*lend)(void* block, const handover& change, claim_kind kind);
  void* (*queue)(void* block);
};

/// The loans that one `seam::capture` covers, whatever their policies and threads. It keeps their
/// blocks alive, and takes the loans again for each launch.
class recording {
 public:
  /// The loans of one launch, and the queues of their policies.
  struct launch_loans {
    std::vector<guard> held;
    std::vector<void*> queues;
  };

  /// `kind` is `loan`, or `outer_loan` for one that began before the capture.
  void add(void* block, const recorded_ops& ops, const handover& change, claim_kind kind) {
    const std::lock_guard lock{mutex_};
    auto found = blocks_.find(block);
    if (found == blocks_.end()) found = blocks_.try_emplace(block, ops.pin(block), ops).first;
    (kind == claim_kind::loan ? found->second.inner : found->second.outer).add(change);
  }

  /// Refuses every later launch, because the graph may use a loan that cannot be taken again.
  void lose(const claim& loan) noexcept {
    const std::lock_guard lock{mutex_};
    if (!lost_) lost_ = loan;
  }

  /// For work that would run now, and so before the recorded work that it was meant to follow.
  /// @throws unsupported if it conflicts with a recorded loan.
  void refuse_if_recorded(void* block, const handover& change) const {
    const std::lock_guard lock{mutex_};
    const auto found = blocks_.find(block);
    if (found == blocks_.end()) return;
    if (!found->second.inner.races_with(change) && !found->second.outer.races_with(change)) return;
    throw unsupported{
        "the graph that is being captured uses this buffer, but this call would run now, on a "
        "stream that is not captured; make it between launches, or give the buffer the captured "
        "policy"};
  }

  /// @throws coherence_error if a guard conflicts with one of the loans; none is then held.
  /// @throws unsupported after `lose`.
  [[nodiscard]] launch_loans lend_all() const {
    const std::lock_guard lock{mutex_};
    if (lost_) {
      throw unsupported{
          to_string(*lost_) +
          " was held during this graph's capture and has ended. A graph cannot lend a container, "
          "a tile or wrapped memory again: keep that loan while you launch, or if the graph does "
          "not use "
          "it, end it before the capture"};
    }
    launch_loans all;
    all.held.reserve(blocks_.size());
    for (const auto& [block, used] : blocks_) {
      for (const auto& [offset, change] : used.inner) {
        all.held.push_back(used.ops.lend(block, change, claim_kind::loan));
      }
      for (const auto& [offset, change] : used.outer) {
        all.held.push_back(used.ops.lend(block, change, claim_kind::outer_loan));
      }
      add_once(all.queues, used.ops.queue(block));
    }
    return all;
  }

 private:
  struct used_block {
    used_block(guard&& keeper, const recorded_ops& steps) noexcept
        : pin{std::move(keeper)}, ops{steps} {}

    guard pin;
    const recorded_ops& ops;
    merged_ranges inner;
    merged_ranges outer;
  };

  static void add_once(std::vector<void*>& queues, void* queue) {
    for (const void* const known : queues) {
      if (known == queue) return;
    }
    queues.push_back(queue);
  }

  mutable std::mutex mutex_;                      // Taken before a block's lock.
  std::unordered_map<void*, used_block> blocks_;  // A std::map crashes hipcc 5.2.
  std::optional<claim> lost_;
};

}  // namespace seam::detail
