// What it costs that a loan covers the default stream: a small kernel under its loan on a policy's
// own blocking stream, against the same on a non-blocking stream of the user's.
#include <cstddef>
#include <memory>
#include <string>

#include "cuda/async/batches.hpp"
#include "cuda/raw.hpp"
#include "cuda/streaming/methods.hpp"
#include "support/rows.hpp"

namespace loans {

using namespace seam::bench;

constexpr std::size_t words = 1024;
constexpr std::size_t launches = 2000;

passes launches_on(const seam::cuda_device& gpu, bool wait_for_each) {
  const auto data = std::make_shared<seam::buffer<word, seam::cuda_device>>(words, gpu);
  const auto prepare = [=] {
    fill_on_device(seam::lend(*data, seam::overwrite).data(), words, 0, gpu.queue());
  };
  const auto run = [=] {
    for (std::size_t i = 1; i <= launches; ++i) {
      auto loan = seam::lend(*data, seam::read_write);
      launch_add(loan.data(), loan.data(), words, 1, gpu.queue());
      loan.give_back();
      if (wait_for_each || i == launches) gpu.finish();
    }
  };
  const auto correct = [=] {
    const auto loan = seam::lend(*data, seam::read_only);
    return holds_on_device(loan.data(), words, launches, 0, gpu.queue());
  };
  return {.prepare = prepare, .run = run, .correct = correct};
}

/// A launch of a graph that has lent `ranges` separate ranges of one buffer.
passes graph_of_ranges(std::size_t ranges) {
  const seam::cuda_device gpu = open_gpu();
  const auto data = std::make_shared<seam::buffer<word, seam::cuda_device>>(ranges * words, gpu);
  const auto step = std::make_shared<seam::graph<seam::cuda_device>>(seam::capture(gpu, [&] {
    for (std::size_t i = 0; i < ranges; ++i) {
      const auto loan = seam::lend(*data, seam::read_write, i * words, words);
      if (i == 0) launch_add(loan.data(), loan.data(), words, 1, gpu.queue());
    }
  }));
  const auto first = [=] { return seam::lend(*data, seam::read_write, 0, words); };
  return {.prepare = [=] { fill_on_device(first().data(), words, 0, gpu.queue()); },
          .run = [=] { step->launch(); },
          .correct = [=] { return holds_on_device(first().data(), words, 1, 0, gpu.queue()); }};
}

const rows added{[] {
  require_gpu();
  for (const bool waits : {false, true}) {
    const std::string work = waits ? "lent_launch_waited" : "lent_launch";
    add_batches(work + "/baseline", launches,
                [=] { return launches_on(seam::cuda_device{raw_stream()}, waits); });
    add_batches(work + "/seam", launches, [=] { return launches_on(open_gpu(), waits); });
  }
  for (const std::size_t ranges : {1000U, 10000U}) {
    add_batches("graph_launch_per_range/seam/" + std::to_string(ranges), ranges,
                [=] { return graph_of_ranges(ranges); });
  }
}};

}  // namespace loans
