#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <seam/memory/detail/block.hpp>
#include <seam/memory/detail/claim.hpp>
#include <seam/memory/driver_traits.hpp>

// While a queue is being captured, its work is recorded to run later. Whoever records it must know
// which memory the work uses, so the ownership table calls an observer. The innermost driver names
// its observer as `capture_observer`; CUDA and HIP name `graph_observer`, which documents each
// call.
namespace seam::detail {

/// The observer of a driver that names none. Its calls compile to nothing.
struct no_observer {
  static std::uint64_t last_capture() noexcept { return 0; }
  static void refuse_if_recorded(auto& /*block*/, const handover& /*change*/) noexcept {}
  static void map_begins(auto& /*block*/) noexcept {}
  static bool record_loan(auto& /*block*/, const handover& /*change*/) noexcept { return false; }
  static void record_copy(const auto&... /*ends*/) noexcept {}
  static bool loan_ends(auto& /*block*/, claim_id /*id*/) noexcept { return false; }
  static void queue_leaves_loan(const auto&... /*loan*/) noexcept {}
  static void resume(auto& /*domain*/) noexcept {}
  static bool puts_off_end(auto& /*domain*/) noexcept { return false; }
};

template <class Root>
struct observer_named_by {
  using type = no_observer;
};

template <class Root>
  requires requires { typename Root::capture_observer; }
struct observer_named_by<Root> {
  using type = typename Root::capture_observer;
};

template <driver D>
using observer_of = typename observer_named_by<
    std::remove_reference_t<decltype(driver_traits<D>::root(std::declval<D&>()))>>::type;

template <driver D>
inline constexpr bool is_observed = !std::is_same_v<observer_of<D>, no_observer>;

/// Call it before work that runs now, and is not recorded.
/// @throws unsupported if this thread's capture has recorded work that conflicts with it.
template <driver D>
void refuse_if_recorded(block<D>* target, const handover& change) {
  observer_of<D>::refuse_if_recorded(*target, change);
}

}  // namespace seam::detail
