#pragma once

#include <exception>
#include <mutex>

#include <seam/memory/detail/block.hpp>
#include <seam/memory/error.hpp>
#include <seam/memory/error_handler.hpp>

// A container that reallocates during a writing loan copies its old elements, and so loses the
// kernel's results. One that is destroyed during a loan loses nothing. An allocator sees a free in
// both cases, and tells them apart because a container that reallocates has just allocated.
namespace seam::detail {

struct container_allocation {
  const void* by = nullptr;  // The allocator object, which lies in its container, or the resource.
  const void* memory = nullptr;
};

/// What this thread has just allocated. `by` is null if it has freed or lent a container since.
inline thread_local container_allocation just_allocated;

/// Tells the error handler if `container` frees a block that a writing loan holds, and has just
/// allocated another in its place.
template <driver D>
[[gnu::noinline]] void report_lost_results(block<D>& left, const void* container) noexcept {
  const bool moves =
      container != nullptr && just_allocated.by == container && just_allocated.memory != left.host;
  if (!moves || left.made_in.inherited()) return;
  const std::exception_ptr loss = failure_of([&] {
    const std::lock_guard lock{left.mutex};
    const claim* const loan = left.claims.find_held(
        [](const claim& each) { return each.kind == claim_kind::loan && each.writes(); });
    if (loan == nullptr) return;
    throw coherence_error{"a container moved to new memory during " + to_string(*loan) +
                          ", so the results of that loan are lost; end the loan before the "
                          "container grows, shrinks or is assigned to"};
  });
  if (loss) report(loss);
}

}  // namespace seam::detail
