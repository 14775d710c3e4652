#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <span>
#include <stdexcept>
#include <thread>
#include <tuple>
#include <type_traits>
#include <vector>

#include <seam/memory/error_handler.hpp>
#include <seam/pipeline/for_each_tile.hpp>

namespace seam {

namespace detail {

/// A pipeline's control, which the failure of another policy's pipeline stops too.
struct shared_control {
  pipeline_control& control;
  std::atomic<bool> failed{false};

  [[nodiscard]] bool stop_requested() const noexcept { return failed || control.stop_requested(); }
  [[nodiscard]] auto& internal() noexcept { return internals::of(control); }
};

/// Runs the steps that one policy takes of a shared plan.
template <backend B, class... Arrays, class Plan, class Function>
void run_share(const B& policy, const std::tuple<Arrays...>& arrays, Plan plan, Function& function,
               const pipeline_options& options, shared_control& control) {
  [[maybe_unused]] const auto current = make_current(policy);
  const auto engine = default_engine(policy);
  pipeline_timer timer{options.report, engine};
  // Tiles of a buffer count as done once they are enqueued, so only this holds a slow device back.
  auto& line = internals::of(policy).line;
  std::vector<ticket> recent(std::min<std::size_t>(options.slot_count(), 1024));
  std::size_t steps = 0;
  auto step = [&](auto&... tiles) {
    ticket& oldest = recent[steps++ % recent.size()];
    line.wait(oldest);
    function(policy, tiles...);
    line.mark(oldest = line.now());
  };
  const auto loop = [&](auto&&... feeds) { run_steps(plan, control, timer, step, feeds...); };
  std::apply(
      [&](const Arrays&... each) {
        loop(feed_of<Arrays, B>{each, plan, options, policy, engine}...);
      },
      arrays);
}

inline void add_report(pipeline_report& sum, const pipeline_report& part) noexcept {
  for (const auto count :
       {&pipeline_report::steps, &pipeline_report::bytes_in, &pipeline_report::bytes_out,
        &pipeline_report::staged, &pipeline_report::direct, &pipeline_report::mapped,
        &pipeline_report::workers, &pipeline_report::slot_count}) {
    sum.*count += part.*count;
  }
  for (const auto time : {&pipeline_report::in_function, &pipeline_report::on_copies,
                          &pipeline_report::on_link, &pipeline_report::on_kernels}) {
    sum.*time += part.*time;
  }
}

template <backend B, class... Arrays, class Function>
std::size_t run_shared(std::span<const B> policies, const std::tuple<Arrays...>& arrays,
                       Function& function, const pipeline_options& options) try {
  if (policies.empty()) throw std::invalid_argument{"for_each_tile needs at least one policy"};
  pipeline_plan<first_rank<Arrays...>> plan{arrays, options, false};
  const decode_counter<sizeof...(Arrays)> counter{arrays, options.report};
  pipeline_control unwatched;
  shared_control control{options.control != nullptr ? *options.control : unwatched};
  control.internal().done = 0;
  control.internal().total = plan.steps();
  const std::size_t slot_count = options.slot_count() != 0 ? options.slot_count() : 3;
  const std::size_t used = std::min(policies.size(), plan.steps());
  std::atomic<std::size_t> next{0};
  plan.share(arrays, next, slot_count);

  std::vector<pipeline_report> reports(used);
  std::vector<std::exception_ptr> failures(used);
  const auto run = [&](std::size_t i) noexcept {
    failures[i] = failure_of([&] {
      const pipeline_options own{.report = options.report != nullptr ? &reports[i] : nullptr};
      run_share(policies[i], arrays, plan, function, own.with_slots(slot_count), control);
    });
    if (failures[i]) control.failed = true;
  };
  std::vector<std::thread> threads;
  std::exception_ptr failure = failure_of([&] {
    for (std::size_t i = 0; i < used; ++i) {
      if (driver_traits<typename B::driver_type>::single_threaded(policies[i].driver())) {
        run(i);
      } else {
        threads.emplace_back(run, i);
      }
    }
  });
  if (failure) control.failed = true;
  for (std::thread& each : threads) each.join();
  for (const std::exception_ptr& thrown : failures) {
    if (thrown && failure) report(thrown);
    if (!failure) failure = thrown;
  }
  if (options.report != nullptr) {
    *options.report = {};
    for (const pipeline_report& each : reports) add_report(*options.report, each);
  }
  if (failure) std::rethrow_exception(failure);
  return control.control.done();
} catch (...) {
  interrupt_outputs(arrays);
  throw;
}

}  // namespace detail

/// Shares the steps of a pipeline among several policies, usually one for each device. Each has a
/// thread, which calls `function(policy, tile&...)` and takes further steps as it gets through its
/// own, so a faster device does more. `function` must allow calls from several threads at once.
/// On CUDA and HIP, each thread has its policy's device and context current.
///
/// `options.slots` is how many steps a policy takes in advance, by default 3. A report has the sums
/// over all the policies. After a failure or a stop, the steps that are done need not be the first.
/// A stop or an exception ends the work of all the policies. Small tiles are not moved together.
/// Each tile of a `buffer` is ordered with that buffer's queue, which ties the policies to one
/// pace.
/// @throws std::invalid_argument if there is no policy, or if two steps would write one tile.
/// @throws what the pipeline of one policy throws, once all have stopped. If several throw, the
/// error handler is told of the others.
template <class B, std::size_t Extent, detail::pipeline_array... Arrays, class Function>
  requires backend<std::remove_const_t<B>> && (sizeof...(Arrays) > 0)
std::size_t for_each_tile(std::span<B, Extent> policies, const std::tuple<Arrays...>& arrays,
                          Function&& function, const pipeline_options& options = {}) {
  using policy = std::remove_const_t<B>;
  using checks = detail::pipeline_checks<policy, std::tuple<Arrays...>, Function, const policy&>;
  static_assert(checks::one_rank,
                "seam: the arrays of a pipeline need one rank; give the smaller an extent of 1");
  static_assert(checks::callable,
                "seam: the function must take the policy, then a tile<T, Rank, B>& of each array, "
                "with its element type and rank; an input's T is const");
  if constexpr (checks::passed)
    return detail::run_shared(std::span<const policy>{policies}, arrays, function, options);
  return 0;
}

/// The same for one array.
template <class B, std::size_t Extent, detail::pipeline_array Array, class Function>
  requires backend<std::remove_const_t<B>> &&
           (!detail::pipeline_array<std::remove_cvref_t<Function>>)
std::size_t for_each_tile(std::span<B, Extent> policies, const Array& array, Function&& function,
                          const pipeline_options& options = {}) {
  return for_each_tile(policies, std::tuple{array}, function, options);
}

/// The same for one input and one output.
template <class B, std::size_t Extent, detail::pipeline_array In, detail::pipeline_array Out,
          class Function>
  requires backend<std::remove_const_t<B>>
std::size_t for_each_tile(std::span<B, Extent> policies, const In& input, const Out& output,
                          Function&& function, const pipeline_options& options = {}) {
  return for_each_tile(policies, std::tuple{input, output}, function, options);
}

}  // namespace seam
