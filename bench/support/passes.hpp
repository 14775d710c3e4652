#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include "support/cores.hpp"

/// Rows that time one long pass a repetition, and check each.
namespace seam::bench {

/// What a row does in a repetition. The functions own whatever they need.
struct passes {
  std::function<void()> prepare = [] {};  ///< Not timed.
  std::function<void()> run;
  std::function<bool()> correct;  ///< Not timed.
  /// Adds the row's own counters, after `correct`.
  std::function<void(benchmark::UserCounters&)> note = [](benchmark::UserCounters& /*counters*/) {};
};

/// Holds the passes of one row at a time, so that no row runs beside the threads, streams or
/// registered memory of an earlier one.
class open_row {
 public:
  /// The rows own it together, so it goes when they do, while their runtime is still up.
  static std::shared_ptr<open_row> shared() {
    static std::weak_ptr<open_row> known;
    std::shared_ptr<open_row> row = known.lock();
    if (!row) known = row = std::make_shared<open_row>();
    return row;
  }

  /// Opens the row and makes an untimed pass, unless it is open already.
  const passes& warm(const std::string& name, const std::function<passes()>& open) {
    if (name == name_) return passes_;
    name_.clear();
    passes_ = {};
    passes_ = open();
    passes_.prepare();
    passes_.run();
    if (!passes_.correct()) throw std::runtime_error{"wrong result in the untimed pass"};
    name_ = name;
    return passes_;
  }

 private:
  std::string name_;
  passes passes_;
};

/// Registers a row whose passes move `bytes`. `open` is called only if the row is to run. The CPU
/// column is that of all threads together.
inline void add_passes(const std::string& name, std::size_t bytes,
                       const std::function<passes()>& open) {
  const auto row = [=, current = open_row::shared()](benchmark::State& state) {
    try {
      const passes& each = current->warm(name, open);
      each.prepare();
      for ([[maybe_unused]] auto _ : state) each.run();
      if (!each.correct()) state.SkipWithError("wrong result");
      each.note(state.counters);
    } catch (const std::exception& failure) {
      state.SkipWithError(failure.what());
    }
    state.counters["bytes_each_way"] = {static_cast<double>(bytes), benchmark::Counter::kIsRate};
    state.counters["cores"] = static_cast<double>(allowed_cores());
  };
  using times = const std::vector<double>&;
  benchmark::RegisterBenchmark(name.c_str(), row)
      ->Iterations(1)
      ->DisplayAggregatesOnly()
      ->ComputeStatistics("min",
                          [](times all) { return *std::min_element(all.begin(), all.end()); })
      ->ComputeStatistics("max",
                          [](times all) { return *std::max_element(all.begin(), all.end()); })
      ->MeasureProcessCPUTime()
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

}  // namespace seam::bench
