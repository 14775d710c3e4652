#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <benchmark/benchmark.h>

#include <seam/seam.hpp>

/// What the streaming rows of every API share: the data, the check of the result and the timing.
namespace seam::bench {

using word = std::uint32_t;

inline constexpr std::size_t stream_bytes = std::size_t{1} << 30;
inline constexpr std::size_t stream_words = stream_bytes / sizeof(word);
inline constexpr std::size_t tile_bytes = std::size_t{4} << 20;
inline constexpr std::size_t tile_words = tile_bytes / sizeof(word);

/// Whether `holds(i)` for every `i` below `count`, on all cores.
template <class Holds>
bool all_of_indices(std::size_t count, Holds holds) {
  // A small array stays on this thread: in the caches of many cores it would slow the next copy.
  if (count < stream_words / 8)
    return std::ranges::all_of(std::views::iota(std::size_t{0}, count), holds);
  const std::size_t parts = std::max(1U, std::thread::hardware_concurrency());
  std::atomic<bool> all{true};
  std::vector<std::jthread> threads;
  threads.reserve(parts);
  for (std::size_t part = 0; part < parts; ++part) {
    threads.emplace_back(
        [&all, holds, begin = count * part / parts, end = count * (part + 1) / parts] {
          std::size_t failures = 0;
          for (std::size_t i = begin; i < end; ++i) failures += holds(i) ? 0 : 1;
          if (failures != 0) all = false;
        });
  }
  threads.clear();
  return all;
}

/// An input of noise and an output, whose pages all exist before anything is timed.
struct stream_data {
  stream_data(word* input, word* output) : in{input, stream_words}, out{output, stream_words} {
    all_of_indices(stream_words, [=](std::size_t i) {
      input[i] = static_cast<word>((i * 0x9E3779B97F4A7C15U) >> 29);
      output[i] = 0;
      return true;
    });
  }

  std::span<const word> in;
  std::span<word> out;
};

/// In ordinary memory from `new`.
inline const stream_data& pageable_data() {
  static const std::unique_ptr<word[]> input{new word[stream_words]};
  static const std::unique_ptr<word[]> output{new word[stream_words]};
  static const stream_data data{input.get(), output.get()};
  return data;
}

/// Registers a row that times `pass()` over `bytes` once a repetition, and then asks `correct()`.
/// An untimed pass comes first. The CPU column is that of all threads together.
template <class Pass, class Correct>
void add_pass(const std::string& name, std::size_t bytes, const Pass& pass,
              const Correct& correct) {
  const auto row = [=, warm = std::make_shared<bool>()](benchmark::State& state) {
    if (!std::exchange(*warm, true)) pass();
    for ([[maybe_unused]] auto _ : state) pass();
    if (!correct()) state.SkipWithError("wrong result");
    state.counters["bytes_each_way"] = {static_cast<double>(bytes), benchmark::Counter::kIsRate};
  };
  using times = const std::vector<double>&;
  benchmark::RegisterBenchmark(name.c_str(), row)
      ->Iterations(1)
      ->Repetitions(5)
      ->DisplayAggregatesOnly()
      ->ComputeStatistics("min",
                          [](times all) { return *std::min_element(all.begin(), all.end()); })
      ->ComputeStatistics("max",
                          [](times all) { return *std::max_element(all.begin(), all.end()); })
      ->MeasureProcessCPUTime()
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

/// A row in which `pass(data, addend)` must leave `in + addend` in `out`. The addend is new for
/// every pass, so that an earlier result cannot stand in for a missing one.
template <class Pass>
void add_stream(const std::string& name, const stream_data& (*data)(), const Pass& pass) {
  static word passes = 0;
  const auto addend = std::make_shared<word>();
  add_pass(
      name, stream_bytes, [=] { pass(data(), *addend = ++passes * 0x01010101U); },
      [=] {
        return all_of_indices(stream_words, [&arrays = data(), added = *addend](std::size_t i) {
          return arrays.out[i] == arrays.in[i] + added;
        });
      });
}

/// The library's side of such a row, slots and all: `launch(in, out, addend)` is given two loans.
template <backend B, class Launch>
void add_pipeline(const std::string& name, const stream_data& (*data)(), const B& policy,
                  const Launch& launch) {
  add_stream(name, data, [=](const stream_data& arrays, word addend) {
    const tiling<1> tiles{{stream_words}, {tile_words}};
    for_each_tile(
        policy, tile_input{arrays.in, tiles}, tile_output{arrays.out, tiles},
        [&](auto& in, auto& out) { launch(lend(in, read_only), lend(out, overwrite), addend); });
  });
}

}  // namespace seam::bench
