#pragma once

#include <concepts>
#include <cstdint>
#include <memory>

#include <seam/memory/detail/claim_steps.hpp>
#include <seam/memory/detail/recording_list.hpp>

// How the graphs of `seam::capture` learn of the loans that they need.
namespace seam::detail {

/// Takes a recorded loan again, for one launch. `loan_claim.hpp` defines it.
template <driver D>
guard lend_for_launch(void* target, const handover& change, claim_kind kind);

template <capturable D>
inline constexpr recorded_ops recorded_block{
    [](void* erased) { return pin_block(*static_cast<block<D>*>(erased)); }, &lend_for_launch<D>,
    [](void* erased) -> void* { return static_cast<block<D>*>(erased)->owner.driver.queue(); }};

/// The recording of the capture that the block's queue is in; null in the user's own capture.
template <driver D>
std::shared_ptr<recording> recording_of([[maybe_unused]] block<D>& target) {
  if constexpr (capturable<D>) {
    return recordings().of_captured(target.owner.driver.queue());
  } else {
    return nullptr;
  }
}

/// Makes each launch of a graph take this loan again.
template <driver D>
void record_loan([[maybe_unused]] recording& into, [[maybe_unused]] block<D>& target,
                 [[maybe_unused]] const handover& change) {
  if constexpr (capturable<D>) into.add(&target, recorded_block<D>, change, claim_kind::loan);
}

/// Hands a loan that is about to end to the graphs that were captured during it, on a queue that
/// `covers` accepts. Their kernels may use its pointer, so from now on each launch must lend it.
template <capturable D, std::predicate<void*> Covers>
void leave_to_graphs(block<D>& target, const claim& loan, Covers covers) {
  // A graph can neither keep the user's memory alive, nor wait for a container's results.
  const bool repeatable = target.home == side::device && (!target.adopted || target.keeper);
  for (const auto& graph : recordings().begun_after(loan.last_capture, covers)) {
    repeatable ? graph->add(&target, recorded_block<D>, loan.change, claim_kind::outer_loan)
               : graph->lose(loan);
  }
}

/// The same for the graphs on the loan's own queue.
template <driver D>
void leave_to_graphs([[maybe_unused]] block<D>& target, [[maybe_unused]] claim_id id) {
  if constexpr (capturable<D>) {
    if (recordings().last_begun() == 0) return;
    block_lock lock{target.mutex};
    const claim loan = target.claims[id];
    lock.unlock();
    auto& root = driver_traits<D>::root(target.owner.driver);
    leave_to_graphs(target, loan, [&](void* queue) { return root.works_on(queue); });
  }
}

/// What a new loan keeps in `claim::last_capture`.
template <driver D>
std::uint64_t last_capture() noexcept {
  if constexpr (capturable<D>) {
    return recordings().last_begun();
  } else {
    return 0;
  }
}

}  // namespace seam::detail
