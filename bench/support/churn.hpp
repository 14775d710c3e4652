#pragma once

#include <benchmark/benchmark.h>

#include <seam/seam.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <memory_resource>
#include <random>
#include <string>
#include <vector>

// Frees a random live block and allocates one of a random size in its place.
namespace seam::bench {

struct churn_shape {
  const char* name;
  std::size_t live;
  std::size_t least_bytes;
  std::size_t most_bytes;
};

inline constexpr churn_shape mixed_blocks{"churn_1024", 1024, 16, std::size_t{1} << 20U};
inline constexpr churn_shape many_blocks{"churn_3000", 3000, 16, std::size_t{1} << 18U};
inline constexpr churn_shape small_blocks{"churn_100000", 100000, 16, 1024};

/// Every doubling of the size is equally likely.
inline std::uint32_t draw_size(std::mt19937& random, std::size_t least, std::size_t most) {
  std::uniform_real_distribution<double> exponent{std::log2(least), std::log2(most)};
  return static_cast<std::uint32_t>(std::exp2(exponent(random)));
}

template <class Allocator>
void churn(benchmark::State& state, const churn_shape& shape, Allocator memory) {
  struct block {
    std::byte* start;
    std::size_t bytes;
  };
  struct step {
    std::uint32_t slot;
    std::uint32_t bytes;
  };
  std::mt19937 random{static_cast<unsigned>(state.thread_index())};
  std::vector<block> live(shape.live);
  for (block& each : live) {
    each.bytes = draw_size(random, shape.least_bytes, shape.most_bytes);
    each.start = memory.allocate(each.bytes);
  }
  std::vector<step> steps(std::size_t{1} << 19U);
  for (step& each : steps) {
    each = {static_cast<std::uint32_t>(random() % live.size()),
            draw_size(random, shape.least_bytes, shape.most_bytes)};
  }
  const auto take = [&](const step& next) {
    block& replaced = live[next.slot];
    memory.deallocate(replaced.start, replaced.bytes);
    replaced = {memory.allocate(next.bytes), next.bytes};
  };
  for (const step& each : steps) take(each);

  std::size_t done = 0;
  for (auto _ : state) take(steps[done++ % steps.size()]);
  // What one thread pays, where the time column divides by their number.
  state.counters["per_thread_op"] = {
      static_cast<double>(done), benchmark::Counter::kAvgThreadsRate | benchmark::Counter::kInvert};

  std::sort(live.begin(), live.end(), [](block a, block b) { return a.start < b.start; });
  const auto overlap = [](block a, block b) { return a.start + a.bytes > b.start; };
  if (std::adjacent_find(live.begin(), live.end(), overlap) != live.end()) {
    state.SkipWithError("two live blocks overlap");
  }
  for (const block& each : live) memory.deallocate(each.start, each.bytes);
}

/// The rows of a pool over `upstream`, beside the standard pool tuned for the same sizes.
template <backend B>
void add_churn_rows(const std::string& suffix, const B& upstream, int threads,
                    std::initializer_list<churn_shape> shapes = {mixed_blocks, small_blocks}) {
  for (const churn_shape& shape : shapes) {
    const std::string work = shape.name + suffix;
    benchmark::RegisterBenchmark(
        (work + "/baseline").c_str(),
        [shape](benchmark::State& state) {
          std::pmr::unsynchronized_pool_resource standard{{0, shape.most_bytes}};
          churn(state, shape, std::pmr::polymorphic_allocator<std::byte>{&standard});
        })
        ->UseRealTime()
        ->Iterations(4'000'000);

    const pool<B> pooled{upstream};
    const auto row = [shape, pooled](benchmark::State& state) {
      churn(state, shape, allocator<std::byte, pool<B>>{pooled});
    };
    benchmark::RegisterBenchmark((work + "/seam").c_str(), row)
        ->UseRealTime()
        ->Iterations(4'000'000);
    if (shape.live == mixed_blocks.live) {
      benchmark::RegisterBenchmark((work + "/seam_threads").c_str(), row)
          ->UseRealTime()
          ->Iterations(4'000'000)
          ->Threads(threads);
    }
  }
}

}  // namespace seam::bench
