#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <seam/pipeline/detail/current_device.hpp>
#include <seam/pipeline/detail/decode_counter.hpp>
#include <seam/pipeline/detail/pipeline_plan.hpp>
#include <seam/pipeline/detail/pipeline_timer.hpp>
#include <seam/pipeline/detail/tile_feed.hpp>
#include <seam/pipeline/pipeline_arrays.hpp>
#include <seam/pipeline/pipeline_options.hpp>
#include <seam/platform/trace.hpp>
#include <seam/transfer/default_engine.hpp>

namespace seam {
namespace detail {

template <class First, class... Rest>
inline constexpr std::size_t first_rank = array_rank<First>;

/// What a pipeline is checked for at compile time. Its function takes `Before` ahead of the tiles.
/// A pipeline that has not `passed` is left out, so that one error is all that the user sees.
template <class B, class Tuple, class Function, class... Before>
struct pipeline_checks;

template <class B, class... Arrays, class Function, class... Before>
struct pipeline_checks<B, std::tuple<Arrays...>, Function, Before...> {
  static constexpr bool one_rank = ((array_rank<Arrays> == first_rank<Arrays...>) && ...);
  // An array that is const and written has refused itself.
  static constexpr bool writable = ((Arrays::mode == access_mode::read_only ||
                                     !std::is_const_v<typename Arrays::element_type>) &&
                                    ...);
  static constexpr bool callable = std::disjunction_v<
      std::bool_constant<!one_rank || !writable>,
      std::is_invocable<Function&, Before...,
                        tile<typename Arrays::element_type, array_rank<Arrays>, B>&...>>;
  static constexpr bool passed = one_rank && writable && callable;
};

/// Tells the files that a pipeline writes that it has failed.
template <class... Arrays>
void interrupt_outputs(const std::tuple<Arrays...>& arrays) noexcept {
  const auto tell = [](const host_side& access, access_mode mode) {
    if (mode != access_mode::read_only) access.note_failure(false);
  };
  std::apply([&](const Arrays&... each) { (tell(internals::of(each).access, Arrays::mode), ...); },
             arrays);
}

/// The pipeline loop.
template <class Plan, class Control, class Timer, class Function, class... Feeds>
std::size_t run_steps(Plan& plan, Control& control, Timer& timer, Function& function,
                      Feeds&... feeds) {
  std::size_t step = 0;
  for (; !control.stop_requested() && plan.reach(step); ++step) {
    const trace_range range{"step", step};
    (feeds.prefetch(), ...);
    timer.step(function, feeds.current(step)...);
    (feeds.end_step(step), ...);
    ++internals::of(control).done;
  }
  (feeds.finish(), ...);
  return step;
}

template <backend B, class... Arrays, class Function, class Engine>
std::size_t run_pipeline(const B& policy, const std::tuple<Arrays...>& arrays, Function& function,
                         const pipeline_options& options, const Engine& engine) try {
  pipeline_plan<first_rank<Arrays...>> plan{arrays, options, groups_tiles<B, Engine>};
  pipeline_timer timer{options.report, engine};
  const decode_counter<sizeof...(Arrays)> counter{arrays, options.report};
  pipeline_control unwatched;
  pipeline_control& control = options.control != nullptr ? *options.control : unwatched;
  internals::of(control).done = 0;
  internals::of(control).total = plan.steps();
  if (plan.steps() == 0) return 0;
  [[maybe_unused]] const auto current = make_current(policy);
  bool has_slots = false;
  const auto loop = [&](auto&&... feeds) {
    has_slots = true;
    if (options.report != nullptr) options.report->tiles_per_transfer = plan.group();
    return run_steps(plan, control, timer, function, feeds...);
  };
  const auto run = [&](const Arrays&... each) {
    return loop(feed_of<Arrays, B>{each, plan, options, policy, engine}...);
  };
  try {
    return std::apply(run, arrays);
  } catch (const out_of_memory&) {
    if (has_slots || plan.group() == 1) throw;
  }
  plan.ungroup();  // Single tiles need smaller slots.
  return std::apply(run, arrays);
} catch (...) {
  interrupt_outputs(arrays);
  throw;
}

}  // namespace detail

/// Calls `function(tile&...)` on this thread for every place in the grid of tiles, with one tile of
/// each array, while the tiles of later steps arrive and those of earlier steps leave. The function
/// maps or lends its tiles; it need not wait for the work that it enqueues. On CUDA and HIP, the
/// policy's device and context are current until this returns.
///
/// The arrays have one rank and one grid, but their tiles may differ in size, halo and padding. A
/// `tile_input` or `tile_update` with a single tile in some dimension is used for every step along
/// it, which is how to broadcast and to reduce. An array with a map may have any grid. Its map is
/// called on this thread for every step, before the first one runs.
///
/// Returns the number of steps done, once their outputs are written. When it throws, the copies in
/// flight have ended and the steps before the failure are written too; a tile that they share with
/// the failed step is written as the function left it.
///
/// If a push fails while an exception is already on its way out, the error handler is told, unless
/// that exception came from a push of the same array.
///
/// Overlap is judged by the first and last bytes of the arrays, whatever their regions. A
/// `tile_update` cannot have a halo. The pipeline fetches ahead and pushes behind, so what
/// `function` does to the arrays themselves, and not to its tiles, is in no order with the steps.
/// @throws std::invalid_argument if the grids differ, if a map would write one tile twice, or if an
/// array that is written overlaps another, except for a `tile_output` over a `tile_input` with the
/// same tiles, no halo and no repeat in the order.
/// @throws std::out_of_range if `options.order` or a map names no tile.
/// @throws what `function`, a copy or the allocation of the slots throws.
template <backend B, detail::pipeline_array... Arrays, class Function, engine_for<B> Engine>
  requires(sizeof...(Arrays) > 0)
std::size_t for_each_tile(const B& policy, const std::tuple<Arrays...>& arrays, Function&& function,
                          const pipeline_options& options, const Engine& engine) {
  using checks = detail::pipeline_checks<B, std::tuple<Arrays...>, Function>;
  static_assert(checks::one_rank,
                "seam: the arrays of a pipeline need one rank; give the smaller an extent of 1");
  static_assert(checks::callable,
                "seam: the function must take a tile<T, Rank, B>& of each array, with its element "
                "type and rank; an input's T is const");
  if constexpr (checks::passed)
    return detail::run_pipeline(policy, arrays, function, options, engine);
  return 0;
}

/// The same with the policy's default engine.
template <backend B, detail::pipeline_array... Arrays, class Function>
std::size_t for_each_tile(const B& policy, const std::tuple<Arrays...>& arrays, Function&& function,
                          const pipeline_options& options = {}) {
  return for_each_tile(policy, arrays, function, options, default_engine(policy));
}

/// The same for one array.
template <backend B, detail::pipeline_array Array, class Function, engine_for<B>... Engine>
  requires(!detail::pipeline_array<std::remove_cvref_t<Function>>)
std::size_t for_each_tile(const B& policy, const Array& array, Function&& function,
                          const pipeline_options& options = {}, const Engine&... engine) {
  return for_each_tile(policy, std::tuple{array}, function, options, engine...);
}

/// The same for one input and one output.
template <backend B, detail::pipeline_array In, detail::pipeline_array Out, class Function,
          engine_for<B>... Engine>
std::size_t for_each_tile(const B& policy, const In& input, const Out& output, Function&& function,
                          const pipeline_options& options = {}, const Engine&... engine) {
  return for_each_tile(policy, std::tuple{input, output}, function, options, engine...);
}

}  // namespace seam
