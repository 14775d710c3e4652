#pragma once

#include <cmath>
#include <cstddef>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "cuda/async/batches.hpp"
#include "cuda/async/pool_trial.hpp"
#include "cuda/async/slow_kernel.hpp"
#include "support/crew.hpp"

/// The work that each pool is given. Every pass but that of `filling` ends with a wait for the GPU.
namespace seam::bench::pool_rows {

inline constexpr std::size_t mib = std::size_t{1} << 20U;
inline constexpr std::size_t steps = 50'000;
inline constexpr std::size_t launches = 200;

/// How many blocks are alive, and their sizes.
struct population {
  /// Every doubling of the size is equally likely.
  [[nodiscard]] std::size_t draw_size(std::mt19937& random) const {
    std::uniform_real_distribution<double> exponent{std::log2(least_bytes), std::log2(most_bytes)};
    return static_cast<std::size_t>(std::exp2(exponent(random)));
  }

  std::size_t live;
  std::size_t least_bytes;
  std::size_t most_bytes;
};

inline constexpr population mixed{1024, 256, 4 * mib};
inline constexpr population small_blocks{100'000, 16, 1024};

inline constexpr auto keep = [](std::span<std::byte> memory) { benchmark::DoNotOptimize(memory); };

/// Allocates 8 MiB, launches a slow kernel on it and frees it, with no wait. Each pass has a new
/// pool, and its figure is the memory held: the time is the kernel's.
template <class Pool>
passes running_ahead() {
  const auto trial = std::make_shared<pool_trial<Pool>>(1, 0);
  const cuda_device gpu = trial->streams.front();
  const auto count = std::make_shared<buffer<word, cuda_device>>(1, gpu);
  const auto prepare = [=] {
    trial->close();
    trial->open();
    seam::fill(*count, word{0});
  };
  const auto run = [=] {
    const auto counter = lend(*count, read_write);
    for (std::size_t i = 0; i < launches; ++i) {
      typename Pool::block temporary{*trial->pool, 0, 8 * mib};
      temporary.lend([&](std::span<std::byte> memory) {
        launch_slow_count(reinterpret_cast<word*>(memory.data()), counter.data(), gpu.queue());
      });
      trial->sample_held();
    }
    trial->pool->finish(0);
  };
  return {.prepare = prepare,
          .run = run,
          .correct = [=] { return count->map(read_only)[0] == launches; },
          .note = [=](auto& counters) { trial->note_held(counters); }};
}

/// Each thread frees, allocates and lends 1 MiB on a stream of its own. The time is what one
/// thread takes for a step.
template <class Pool>
passes lending(std::size_t threads) {
  const auto trial = std::make_shared<pool_trial<Pool>>(threads, threads);
  trial->open();
  const auto work = [=](std::size_t member) {
    check(cudaSetDevice(0));  // A thread that launches kernels has a context.
    trial->live[member].reset();
    Pool& shared = *trial->pool;
    for (std::size_t i = 1; i < steps; ++i) typename Pool::block{shared, member, mib}.lend(keep);
    trial->replace(member, mib, member).lend(keep);
    shared.finish(member);
  };
  return {.run = [=, members = std::make_shared<crew>(threads)] { members->run(work); },
          .correct = [=] { return trial->blocks_are_apart(); }};
}

/// Replaces a random live block by one of a random size, and lends it. The memory held is sampled
/// at every step of an untimed pass, and after each later one.
template <class Pool>
passes mixed_sizes() {
  struct step {
    std::size_t place;
    std::size_t bytes;
  };
  const auto trial = std::make_shared<pool_trial<Pool>>(1, mixed.live);
  const auto take = [=](const step& next) { trial->replace(next.place, next.bytes).lend(keep); };
  std::mt19937 random{1};
  const auto size = [&] { return mixed.draw_size(random); };
  trial->open();
  for (std::size_t place = 0; place < mixed.live; ++place) take({place, size()});
  std::vector<step> trace(steps);
  for (step& each : trace) {
    each = {random() % mixed.live, size()};
    take(each);
    trial->sample_held();
  }
  const auto run = [=] {
    for (const step& each : trace) take(each);
    trial->pool->finish(0);
  };
  const auto correct = [=] {
    trial->sample_held();
    return trial->blocks_are_apart();
  };
  return {
      .run = run, .correct = correct, .note = [=](auto& counters) { trial->note_held(counters); }};
}

/// From no pool to 100,000 live blocks of up to 1 KiB. Making the pool is timed, because an arena
/// buys all its memory then.
template <class Pool>
passes filling() {
  const auto trial = std::make_shared<pool_trial<Pool>>(1, small_blocks.live);
  std::mt19937 random{1};
  std::vector<std::size_t> sizes(small_blocks.live);
  for (std::size_t& each : sizes) each = small_blocks.draw_size(random);
  const auto run = [=] {
    trial->open();
    for (std::size_t place = 0; place < sizes.size(); ++place) trial->replace(place, sizes[place]);
  };
  return {.prepare = [=] { trial->close(); },
          .run = run,
          .correct = [=] { return trial->blocks_are_apart(); }};
}

template <class Pool>
void add(const std::string& method) {
  add_batches("pool_running_ahead/" + method, launches, running_ahead<Pool>);
  add_batches("pool_lend/" + method, steps, [] { return lending<Pool>(1); });
  add_batches("pool_lend_8_threads/" + method, steps, [] { return lending<Pool>(8); });
  add_batches("pool_mixed/" + method, steps, mixed_sizes<Pool>);
  add_batches("pool_fill_100000/" + method, 1, filling<Pool>);
}

}  // namespace seam::bench::pool_rows
