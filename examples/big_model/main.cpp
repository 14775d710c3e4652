// A layered network whose weights lie in a file, and need not fit the device. It is in job.hpp.
#include "big_model/budget_plot.hpp"
#include "big_model/job.hpp"
#include "support/command_line.hpp"
#include "support/output_file.hpp"
#include "support/portable/run.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <random>
#include <span>
#include <string>
#include <vector>

namespace {

using namespace seam::examples;

std::vector<float> random_values(std::size_t count, float limit) {
  std::mt19937 random{static_cast<unsigned>(count)};
  std::uniform_real_distribution<float> value{-limit, limit};
  std::vector<float> values(count);
  for (float& each : values) each = value(random);
  return values;
}

/// Each layer is the same random sequence from another start, which makes a large file quickly.
void write_weights(const std::string& path, std::size_t layers, std::size_t width) {
  const std::size_t size = width * width;
  // At this scale the network amplifies a small difference from layer to layer.
  const auto values = random_values(size + layers, 8 / std::sqrt(static_cast<float>(width)));
  const auto file = seam::file_array<float>::create(path, layers * size);
  for (std::size_t i = 0; i < layers; ++i) {
    seam::copy(std::span{values}.subspan(i, size), file.slice(i * size, size));
  }
  file.close();
}

/// Says whether all the runs gave the same bits, and returns the program's status.
int compare(const std::vector<measurement>& runs) {
  const std::vector<float>& first = runs.front().output;
  if (std::ranges::none_of(first, [](float value) { return std::isnormal(value); })) {
    throw seam::error{"the output is all zeros or NaN; remove the weights' file, and run again"};
  }
  const bool equal = std::ranges::all_of(runs, [&](const measurement& run) {
    return std::memcmp(run.output.data(), first.data(), first.size() * sizeof(float)) == 0;
  });
  if (runs.size() == 1) {
    std::puts("There is no second run to compare the result with.");
  } else {
    std::printf("The %zu results %s.\n", runs.size(), equal ? "have equal bits" : "DIFFER");
  }
  return equal ? 0 : 1;
}

}  // namespace

int main(int count, char** words) try {
  job work;
  std::string backend, path, plot_path = "big_model.svg";
  std::size_t stored = 0, budget_mib = 0;
  command_line line{"big_model",
                    "Runs a network resident and under smaller budgets, and compares the results."};
  add_backend_option(line, backend);
  line.add_number("--layers", work.layers, 2, 1 << 20, "default: 32");
  line.add_number("--width", work.width, 16, 1 << 15, "a layer is N by N floats; default: 1024");
  line.add_number("--batch", work.batch, 1, 1 << 15, "the inputs of a pass; default: 16");
  line.add_number("--passes", work.passes, 1, 1 << 20, "timed, after one that is not; default: 3");
  line.add_number("--budget", budget_mib, 1, 1 << 30, "in MiB; default: most of the free memory");
  line.add_number("--smaller", work.smaller_budgets, 0, 100, "further budgets to try; default: 3");
  line.add_number("--stored", stored, 2, 1 << 20,
                  "the layers in the file, which later ones repeat; default: all");
  line.add("--weights", "FILE", "written unless it exists; default: weights_<stored>x<width>.f32",
           [&](const std::string& name) { path = name; });
  line.add("--plot", "FILE", "default: big_model.svg",
           [&](const std::string& name) { plot_path = name; });
  line.add_flag("--swap-layers", work.swap_layers,
                "swap two layers after the first run, to see the comparison fail");
  if (!line.parse(count, words)) return 0;

  if (budget_mib != 0) work.budget = budget_mib << 20U;
  if (stored == 0 || stored > work.layers) stored = work.layers;
  if (path.empty()) {
    path = "weights_" + std::to_string(stored) + 'x' + std::to_string(work.width) + ".f32";
  }
  output_file plot{plot_path};
  if (!std::filesystem::exists(path)) write_weights(path, stored, work.width);
  work.weights.emplace(path, 0, stored * work.layer_size(), seam::file_route::mapped);
  work.input = random_values(work.batch * work.width, 1);

  run_on(work, backend);
  const std::string svg = budget_plot(work.runs);
  plot.write(std::span{svg});
  plot.commit();
  return compare(work.runs);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "big_model: %s\n", failure.what());
  return dynamic_cast<const seam::examples::cannot_open*>(&failure) != nullptr ? 4 : 1;
}
