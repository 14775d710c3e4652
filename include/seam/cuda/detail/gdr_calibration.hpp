#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

#include <seam/cuda/detail/gdr_block.hpp>
#include <seam/cuda/gdr_options.hpp>

namespace seam::detail {

inline constexpr std::size_t gdr_calibration_bytes = std::size_t{256} << 10;
inline constexpr std::size_t small_sample_bytes = 256;

/// The seconds that one way of moving data takes for a small and for a large sample.
struct sample_times {
  double small;
  double large;
};

/// Each is the best of a few tries: the first is cold, and any may be interrupted.
template <class Move>
sample_times time_samples(Move move, std::size_t large_bytes) {
  const auto best_for = [&](std::size_t bytes) {
    using clock = std::chrono::steady_clock;
    auto best = clock::duration::max();
    for (int attempt = 0; attempt < 5; ++attempt) {
      const auto start = clock::now();
      move(bytes);
      best = std::min(best, clock::now() - start);
    }
    return std::chrono::duration<double>{best}.count();
  };
  return {best_for(small_sample_bytes), best_for(large_bytes)};
}

/// The size at which a copy engine overtakes the CPU, taking both times as straight lines.
inline std::size_t break_even(sample_times cpu, sample_times engine, std::size_t large_bytes) {
  constexpr double largest = 4 << 20;  // Further out, two points prove nothing.
  const double lead = engine.small - cpu.small;
  const double lost = lead - (engine.large - cpu.large);
  if (lead <= 0) return 0;
  const auto span = static_cast<double>(large_bytes - small_sample_bytes);
  return static_cast<std::size_t>(
      lost > 0 ? std::min(small_sample_bytes + lead / lost * span, largest) : largest);
}

/// Races the CPU against `copy(to, from, bytes)`, which waits for a copy engine. `block` and
/// `pinned` hold `gdr_calibration_bytes`. It takes about a millisecond.
template <class Copy>
gdr_limits calibrate(const gdr_block& block, std::byte* pinned, Copy copy) {
  const auto load = [&](std::size_t bytes) { block.load(pinned, 0, bytes); };
  const auto store = [&](std::size_t bytes) {
    block.store(0, pinned, bytes);
    block.await_stores();
  };
  const auto fetch = [&](std::size_t bytes) { copy(pinned, block.device(), bytes); };
  const auto send = [&](std::size_t bytes) { copy(block.device(), pinned, bytes); };
  const auto race = [](auto cpu, auto engine, std::size_t bytes) {
    return break_even(time_samples(cpu, bytes), time_samples(engine, bytes), bytes);
  };
  return {race(load, fetch, gdr_calibration_bytes / 16), race(store, send, gdr_calibration_bytes)};
}

}  // namespace seam::detail
