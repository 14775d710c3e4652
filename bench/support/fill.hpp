#pragma once

#include <benchmark/benchmark.h>

#include <seam/seam.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <memory_resource>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "support/churn.hpp"

// From no pool to 100,000 live blocks of up to 1 KiB. Nothing is written to them, and freeing
// them is not timed.
namespace seam::bench {

struct free_to_resource {
  void operator()(std::byte* start) const { resource->deallocate(start, bytes); }

  std::pmr::memory_resource* resource;
  std::size_t bytes;
};

/// `open()` makes a pool, and `allocate(pool, bytes)` a block that frees itself.
/// `memory_of(block)` gives its bytes.
template <class Open, class Allocate, class Memory>
void fill_pool(benchmark::State& state, Open open, Allocate allocate, Memory memory_of) {
  std::mt19937 random{1};
  std::vector<std::size_t> sizes(small_blocks.live);
  for (std::size_t& each : sizes) {
    each = draw_size(random, small_blocks.least_bytes, small_blocks.most_bytes);
  }
  using pool_type = typename std::invoke_result_t<Open>::value_type;
  using block = std::invoke_result_t<Allocate, pool_type&, std::size_t>;
  std::vector<std::optional<block>> live(sizes.size());
  for (auto _ : state) {
    auto memory = open();
    for (std::size_t i = 0; i < sizes.size(); ++i) live[i].emplace(allocate(*memory, sizes[i]));

    state.PauseTiming();
    using range = std::span<std::byte>;
    std::vector<range> all;
    all.reserve(live.size());
    for (std::optional<block>& each : live) all.push_back(memory_of(*each));
    if (!std::ranges::equal(all, sizes, {}, &range::size)) state.SkipWithError("a wrong size");
    std::ranges::sort(all, {}, &range::data);
    const auto overlap = [](range a, range b) { return a.data() + a.size() > b.data(); };
    if (std::ranges::adjacent_find(all, overlap) != all.end()) {
      state.SkipWithError("two live blocks overlap");
    }
    for (std::optional<block>& each : live) each.reset();
    memory.reset();
    state.ResumeTiming();
  }
}

/// The rows of buffers and of vectors in a pool over `upstream`, beside the standard pool.
template <pointer_backend B>
void add_fill_rows(const std::string& suffix, const B& upstream) {
  const auto add = [&](const char* method, auto open, auto allocate, auto memory_of) {
    const auto row = [=](benchmark::State& state) { fill_pool(state, open, allocate, memory_of); };
    benchmark::RegisterBenchmark(("fill_100000" + suffix + method).c_str(), row)
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond)
        ->Iterations(3);
  };
  const auto open = [upstream] { return std::optional<pool<B>>{std::in_place, upstream}; };
  add(
      "/baseline",
      [] { return std::optional<std::pmr::unsynchronized_pool_resource>{std::in_place}; },
      [](auto& from, std::size_t bytes) {
        return std::unique_ptr<std::byte, free_to_resource>{
            static_cast<std::byte*>(from.allocate(bytes)), {&from, bytes}};
      },
      [](auto& block) { return std::span{block.get(), block.get_deleter().bytes}; });
  add(
      "/seam", open,
      [](auto& from, std::size_t bytes) { return buffer<std::byte, pool<B>>{bytes, from}; },
      [](auto& data) {
        const auto loan = lend(data, overwrite);
        return std::span{loan.data(), loan.size()};
      });
  add(
      "/seam_vectors", open,
      [](auto& from, std::size_t bytes) {
        return make_vector_for_overwrite<std::byte>(bytes, from);
      },
      [](auto& values) { return std::span{values}; });
}

}  // namespace seam::bench
