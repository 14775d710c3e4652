#pragma once

#include "tiled_filter/progress_line.hpp"
#include "volume_filter/gaussian.hpp"

#include <seam/seam.hpp>

#include <cstdint>
#include <variant>

namespace seam::examples {

/// These two types hide the formats, so each policy compiles one loop for all of them.
template <class T>
struct volume_pair {
  tile_input<T, 3> input;
  tile_output<T, 3> output;
};

struct job {
  std::variant<volume_pair<std::uint16_t>, volume_pair<float>> volumes;
  sigmas sigma;
  pipeline_options options;

  template <backend B>
  void run(const B& policy) {
    const progress_line progress{*options.control};
    std::visit(
        [&](const auto& each) { gaussian_filter(policy, each.input, each.output, sigma, options); },
        volumes);
  }
};

}  // namespace seam::examples
