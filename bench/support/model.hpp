#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include <seam/seam.hpp>

#include "support/model_parts.hpp"
#include "support/passes.hpp"

/// seam's side of the spilling rows, for every API.
namespace seam::bench {

/// A buffer for each part. `Kernels` has `launch(loan, part, addend, action, queue)`, and
/// `all_right()` for the launches since the last such call.
template <backend B, class Kernels>
struct model {
  /// Kernels fill the buffers, so they have no source.
  model(const B& from, Kernels launcher, std::vector<model_part> cut = mixed_parts())
      : memory{from}, kernels{std::move(launcher)}, parts{std::move(cut)} {
    for (const model_part& part : parts) buffers.emplace_back(part.words, memory);
    pass(action::fill);
  }

  /// The buffers are backed by a file of the noise plus `added`.
  model(const B& from, Kernels launcher, const file_array<const word>& file, word added)
      : memory{from}, kernels{std::move(launcher)}, parts{mixed_parts()}, addend{added} {
    for (const model_part& part : parts) {
      buffers.emplace_back(backed_by, file.slice(part.first, part.words), memory);
    }
  }

  void visit(std::size_t index, action what) {
    const auto launch = [&](auto access) {
      kernels.launch(lend(buffers[index], access), parts[index], addend, what, memory.queue());
    };
    if (what == action::fill) return launch(overwrite);
    what == action::raise ? launch(read_write) : launch(read_only);
  }

  void pass(action what) {
    for (std::size_t index = 0; index < parts.size(); ++index) visit(index, what);
    if (what == action::raise) ++addend;
    memory.finish();
  }

  B memory;
  Kernels kernels;
  std::vector<model_part> parts;
  std::vector<buffer<word, B>> buffers;
  word addend = 0;
};

template <backend B>
spilling_stats stats_of(const spilling<B>& memory) {
  return memory.stats();
}
spilling_stats stats_of(const auto& /*resident*/) { return {}; }

inline double mebibytes(std::size_t bytes) { return static_cast<double>(bytes) / (1U << 20U); }

/// Makes `each` note what its timed pass moved, and the host memory that `memory` has taken.
template <backend B>
passes noting_traffic(const B& memory, passes each) {
  const auto marks = std::make_shared<std::pair<spilling_stats, spilling_stats>>();
  return {.prepare =
              [=] {
                each.prepare();
                marks->first = stats_of(memory);
              },
          .run = each.run,
          .correct =
              [=] {
                marks->second = stats_of(memory);
                return each.correct();
              },
          .note =
              [=](benchmark::UserCounters& counters) {
                const auto& [before, after] = *marks;
                counters["in_MiB"] = mebibytes(after.bytes_in - before.bytes_in);
                counters["out_MiB"] = mebibytes(after.bytes_out - before.bytes_out);
                counters["host_MiB"] = mebibytes(after.host_bytes);
              }};
}

/// The passes of anything that has `pass(action)` and `kernels`.
template <class Model>
passes passes_over(const std::shared_ptr<Model>& data, action what) {
  return {.run = [=] { data->pass(what); },
          .correct =
              [=] {
                // Only a further pass reads what this one wrote.
                if (what == action::raise) data->pass(what);
                return data->kernels.all_right();
              }};
}

/// seam's passes, once its frames have the sizes that the cycle needs.
template <backend B, class Kernels>
passes settled_passes(const std::shared_ptr<model<B, Kernels>>& data, action what) {
  for (int i = 0; i < 2; ++i) data->pass(what == action::raise ? what : action::read);
  return noting_traffic(data->memory, passes_over(data, what));
}

}  // namespace seam::bench
