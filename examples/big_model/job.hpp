#pragma once

#include "big_model/layer.hpp"
#include "big_model/measurement.hpp"

#include <seam/seam.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <optional>
#include <utility>
#include <vector>

namespace seam::examples {

/// Runs a network of square layers: once resident, and then under ever smaller budgets.
struct job {
  std::size_t layers = 32, width = 1024, batch = 16, passes = 3, smaller_budgets = 3;
  std::optional<std::size_t> budget{};
  bool swap_layers = false;
  std::optional<file_array<const float>> weights{};
  std::vector<float> input{};
  std::vector<measurement> runs{};

  [[nodiscard]] std::size_t layer_size() const { return width * width; }
  /// The device memory for that many layers and their two arrays of values.
  [[nodiscard]] std::size_t bytes_for(std::size_t count) const {
    return (count * layer_size() + 2 * batch * width) * sizeof(float);
  }

  template <backend B>
  void run(const B& policy) {
    const std::size_t all = bytes_for(layers);
    const std::size_t room = spilling{policy, {.budget = budget}}.stats().budget;
    if (all <= room) {
      report(measure(policy), 0);
    } else {
      std::printf("The resident run is skipped: it needs %.1f MiB, and the budget is %.1f MiB.\n",
                  mebibytes(all), mebibytes(room));
    }
    const std::size_t most = std::min(all, room);
    report(measure(spilling{policy, {.budget = budget}}), most);
    for (std::size_t share = smaller_budgets; share > 0; --share) {
      const std::size_t less = most / (smaller_budgets + 1) * share;
      if (less >= bytes_for(1)) report(measure(spilling{policy, {.budget = less}}), less);
    }
  }

  /// The network itself. It is the same code whether `memory` spills or not.
  template <backend B>
  [[nodiscard]] measurement measure(const B& memory) const {
    const network::product<B> multiply{memory};
    const launcher<network::softsign, B> activate{memory};
    buffer<float, B> values{input.size(), memory}, next{input.size(), memory};
    copy(input, values);
    std::vector<buffer<float, B>> model;
    for (std::size_t i = 0; i < layers; ++i) {
      const std::size_t first = i * layer_size() % weights->size();
      model.emplace_back(backed_by, weights->slice(first, layer_size()), memory);
    }
    if (swap_layers && !runs.empty()) std::swap(model[0], model[1]);

    // Each pass starts from the last one's output, so the final output depends on all of them.
    const auto run_passes = [&](std::size_t count) {
      for (std::size_t step = 0; step < count * layers; ++step) {
        {
          const auto x = lend(values, read_only), w = lend(model[step % layers], read_only);
          const auto y = lend(next, overwrite);
          multiply(batch, width, x, w, y);
          activate(1, input.size(), y);
        }
        std::swap(values, next);
      }
      memory.finish();
    };

    run_passes(1);  // The first pass loads the kernels, and fills the budget.
    const spilling_stats before = stats_of(memory);
    const auto start = std::chrono::steady_clock::now();
    run_passes(passes);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    const spilling_stats after = stats_of(memory);

    measurement result{.milliseconds = time.count() / static_cast<double>(passes),
                       .bytes_in = (after.bytes_in - before.bytes_in) / passes,
                       .bytes_out = (after.bytes_out - before.bytes_out) / passes,
                       .output = std::vector<float>(input.size())};
    copy(values, result.output);
    return result;
  }

  template <backend B>
  static spilling_stats stats_of(const spilling<B>& memory) {
    return memory.stats();
  }
  static spilling_stats stats_of(const auto& /*resident*/) { return {}; }

  void report(measurement result, std::size_t usable_budget) {
    result.budget = usable_budget;
    std::printf("%s %10.1f MiB: %10.2f ms a pass, %10.1f MiB in, %.1f MiB out\n",
                usable_budget == 0 ? "resident   " : "spilling in",
                mebibytes(usable_budget == 0 ? bytes_for(layers) : usable_budget),
                result.milliseconds, mebibytes(result.bytes_in), mebibytes(result.bytes_out));
    std::fflush(stdout);
    runs.push_back(std::move(result));
  }
};

}  // namespace seam::examples
