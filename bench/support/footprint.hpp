#pragma once

#include <benchmark/benchmark.h>

#include "support/churn.hpp"

#include <seam/seam.hpp>

#include <algorithm>
#include <cstddef>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

// The most that a pool holds, over the peak in use.
namespace seam::bench {

/// A pool with default settings, its live blocks, and both peaks.
template <backend B>
class footprint {
 public:
  explicit footprint(const B& upstream) : pooled_{upstream} {}

  [[nodiscard]] std::span<std::byte> allocate(std::size_t bytes) {
    const std::span block{memory_.allocate(bytes), bytes};
    peak_in_use_ = std::max(peak_in_use_, in_use_ += bytes);
    peak_held_ = std::max(peak_held_, pooled_.stats().bytes_held);
    return block;
  }

  void free(std::span<std::byte> block) {
    memory_.deallocate(block.data(), block.size());
    in_use_ -= block.size();
  }

  /// Replaces a random live block by one of a size between the two.
  void churn(std::size_t least, std::size_t most) {
    auto& place = live[random() % live.size()];
    free(place);
    place = allocate(draw_size(random, least, most));
  }

  [[nodiscard]] std::size_t in_use() const { return in_use_; }
  [[nodiscard]] double ratio() const {
    return static_cast<double>(peak_held_) / static_cast<double>(peak_in_use_);
  }

  std::mt19937 random{1};
  std::vector<std::span<std::byte>> live;

 private:
  pool<B> pooled_;
  allocator<std::byte, pool<B>> memory_{pooled_};
  std::size_t in_use_ = 0;
  std::size_t peak_in_use_ = 0;
  std::size_t peak_held_ = 0;
};

/// A million steps among 4,096 places, over ten phases that each favour other sizes.
template <backend B>
void mixed_sizes(footprint<B>& run) {
  run.live.resize(4096);
  for (const unsigned most_bits : {20U, 16U, 19U, 14U, 20U, 18U, 21U, 17U, 20U, 19U}) {
    const std::size_t least = std::size_t{16} << (run.random() % 6);
    for (int step = 0; step < 100000; ++step) run.churn(least, std::size_t{1} << most_bits);
  }
}

/// So few blocks that their mix never settles.
template <backend B>
void few_large_blocks(footprint<B>& run) {
  run.live.resize(64);
  for (int step = 0; step < 100000; ++step) run.churn(1024, std::size_t{16} << 20U);
}

/// 96 phases, each within one doubling of size and 100 MiB, so that sizes keep coming back.
template <backend B>
void recurring_phases(footprint<B>& run) {
  for (int phase = 0; phase < 96; ++phase) {
    const std::size_t least = std::size_t{4096} << (run.random() % 11);
    for (int step = 0; step < 3000; ++step) {
      const std::size_t bytes = least + run.random() % least;
      while (run.in_use() + bytes > std::size_t{100} << 20U || run.live.size() > 3000) {
        std::swap(run.live[run.random() % run.live.size()], run.live.back());
        run.free(run.live.back());
        run.live.pop_back();
      }
      run.live.push_back(run.allocate(bytes));
    }
  }
}

template <backend B>
void add_footprint_rows(const std::string& suffix, const B& upstream) {
  const auto add = [&](const std::string& name, void (*trace)(footprint<B>&)) {
    const auto row = [upstream, trace](benchmark::State& state) {
      for (auto _ : state) {
        footprint<B> run{upstream};
        trace(run);
        for (const auto block : run.live) run.free(block);
        state.counters["held_over_peak"] = run.ratio();
      }
    };
    benchmark::RegisterBenchmark(("footprint_" + name + suffix + "/seam").c_str(), row)
        ->Iterations(1)
        ->Repetitions(1)
        ->Unit(benchmark::kMillisecond);
  };
  add("mixed", mixed_sizes<B>);
  add("few_large", few_large_blocks<B>);
  add("recurring", recurring_phases<B>);
}

}  // namespace seam::bench
