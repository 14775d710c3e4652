// The cost of one call among n and among 10n live or finished things. `growth` is the ratio of the
// two, and `allowed` what docs/reference/guarantees.md promises: 1 for a constant or logarithmic
// cost, 10 for a linear one.
#include <benchmark/benchmark.h>

#include <seam/seam.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "support/rows.hpp"

#ifdef SEAM_WITH_OPENCL
#include <seam/opencl.hpp>

#include "support/opencl_device.hpp"
#endif

namespace seam::bench {
namespace {

constexpr int constant = 1;
constexpr int linear = 10;

/// The seconds of one call: the best of a few batches.
template <class Call>
double seconds_of(Call call) {
  constexpr int batch = 50;
  std::chrono::duration<double> best{1e9};
  for (int attempt = 0; attempt < 7; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < batch; ++i) call();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count() / batch;
}

/// `among(n)` sets up `n` things, and returns `seconds_of` the call.
template <class Among>
void add(const std::string& name, int allowed, Among among) {
  const auto row = [=](benchmark::State& state) {
    for ([[maybe_unused]] auto _ : state) {
      const double few = among(300);
      const double many = among(3000);
      state.SetIterationTime(many);
      state.counters["growth"] = many / few;
      state.counters["allowed"] = allowed;
      // Ten times the records fit the caches less well.
      if (many > 3 * allowed * few)
        state.SkipWithError(("grew " + std::to_string(many / few) + " times").c_str());
    }
  };
  benchmark::RegisterBenchmark(("scaling_" + name + "/seam").c_str(), row)
      ->Iterations(1)
      ->Repetitions(1)
      ->UseManualTime();
}

/// Guards on every other element of `owner`.
template <class Take>
auto spread(std::size_t count, Take take) {
  std::vector<decltype(take(0))> guards;
  guards.reserve(count);
  for (std::size_t i = 0; i < count; ++i) guards.push_back(take(2 * i));
  return guards;
}

template <backend B>
void add_guard_rows(const std::string& on, const B& policy) {
  add("map_among_maps_" + on, constant, [=](std::size_t n) {
    buffer<int, B> data{2 * n + 1, policy};
    const auto held = spread(n, [&](std::size_t at) { return data.map(read_write, at, 1); });
    return seconds_of([&] { data.map(read_write, 2 * n, 1).unmap(); });
  });
  add("map_after_maps_" + on, constant, [=](std::size_t n) {
    buffer<int, B> data{2 * n + 1, policy};
    const auto last =
        std::move(spread(n, [&](std::size_t at) { return data.map(read_write, at, 1); }).back());
    return seconds_of([&] { data.try_map(read_write, 2 * n, 1).reset(); });
  });
  add("lend_among_loans_" + on, constant, [=](std::size_t n) {
    vector<int, B> data(2 * n + 1, policy);
    const auto held = spread(n, [&](std::size_t at) { return lend(data, read_write, at, 1); });
    return seconds_of([&] { lend(data, read_write, 2 * n, 1).give_back(); });
  });
  add("lend_after_loans_" + on, constant, [=](std::size_t n) {
    vector<int, B> data(2, policy);
    const auto outer = lend(data, read_write, 0, 1);
    for (std::size_t i = 0; i < n; ++i) lend(data, read_write, 1, 1).give_back();
    return seconds_of([&] { lend(data, read_write, 1, 1).give_back(); });
  });
  add("copy_and_fill_after_loans_" + on, constant, [=](std::size_t n) {
    buffer<int, B> data{2 * n + 1, policy};
    spread(n, [&](std::size_t at) { return lend(data, read_write, at, 1); });
    std::vector<int> one(1);
    return seconds_of([&] {
      seam::fill(data.slice(1, 1), 3);
      seam::copy(data.slice(1, 1), one);
    });
  });
}

template <backend B>
void add_block_rows(const std::string& on, B (*make)(), std::size_t alignment) {
  const auto among = [=](std::size_t n, auto call) {
    const B policy = make();
    std::vector<void*> blocks(n);
    for (void*& block : blocks) block = policy.allocate(64, alignment);
    const double seconds = call(policy, blocks);
    for (void* const block : blocks) policy.deallocate(block);
    return seconds;
  };
  add("allocate_among_blocks_" + on, constant, [=](std::size_t n) {
    return among(n, [=](const B& policy, auto&) {
      return seconds_of([&] { policy.deallocate(policy.allocate(64, alignment)); });
    });
  });
  add("find_among_blocks_" + on, constant, [=](std::size_t n) {
    return among(n, [](const B& policy, auto& blocks) {
      return seconds_of([&] { benchmark::DoNotOptimize(policy.find(blocks[7])); });
    });
  });
  add("on_device_among_blocks_" + on, constant, [=](std::size_t n) {
    return among(n, [](const B& policy, auto& blocks) {
      const auto all = lend_all(policy, read_only);
      return seconds_of([&] { benchmark::DoNotOptimize(all.on_device(blocks.back())); });
    });
  });
  if constexpr (!driver_traits<typename B::driver_type>::poisons) {
    add("lend_all_of_blocks_" + on, linear, [=](std::size_t n) {
      return among(n, [](const B& policy, auto&) {
        return seconds_of([&] { lend_all(policy, read_only).give_back(); });
      });
    });
  }
  if constexpr (requires(const B& pooled) { pooled.trim(); }) {
    add("trim_and_stats_among_holes_" + on, constant, [=](std::size_t n) {
      return among(2 * n, [](const B& policy, auto& blocks) {
        for (std::size_t i = 0; i < blocks.size(); ++i) {
          policy.deallocate(blocks[i]);
          blocks.erase(blocks.begin() + static_cast<std::ptrdiff_t>(i));
        }
        return seconds_of([&] {
          policy.reserve(1 << 20, side::host);
          benchmark::DoNotOptimize(policy.trim() + policy.stats().bytes_held);
        });
      });
    });
  }
}

/// Keeps its transfers until a wait asks for them.
struct lazy_engine {
  void submit(transfer& job) const { waiting->push(job); }
  bool withdraw(transfer& job) const noexcept { return waiting->remove(job); }

  void assist(transfer& job) const noexcept {
    if (withdraw(job)) job.run_and_complete();
  }

  std::shared_ptr<transfer_queue> waiting = std::make_shared<transfer_queue>();
};

using pad_type = scratchpad<int, 1, host>;

/// `prepare(pad, n)` returns what stays alive during the calls.
template <class Prepare>
void add_pad_rows(const std::string& among, int of_all, Prepare prepare) {
  const auto row = [=](const std::string& name, int allowed, auto call) {
    add(name + "_" + among, allowed, [=](std::size_t n) {
      std::vector<int> array(n + 2);
      pad_type pad{array, tiling<1>{n + 2, 1}, n + 2, host{}, lazy_engine{}};
      [[maybe_unused]] const auto alive = prepare(pad, n);
      return seconds_of([&] { call(pad); });
    });
  };
  row("pull_and_push", constant, [](pad_type& pad) {
    auto tile = pad.pull_now(0);
    tile.map(read_write)[0] += 1;
    pad.write_back(tile).get();
    pad.push_now(std::move(tile));
  });
  row("cancel", constant, [](pad_type& pad) {
    pad.invalidate(0);
    pad.pull(0).cancel();
  });
  row("invalidate_and_drain", of_all, [](pad_type& pad) {
    pad.invalidate();
    pad.drain();
  });
}

const rows scaling{[] {
  add_guard_rows("host", host{});
  add_guard_rows("checked", checked{host{}});
  add_block_rows<host>("host", [] { return host{}; }, 16);
  add_block_rows<checked<host>>("checked", [] { return checked{host{}}; }, 16);
  add_block_rows<pool<host>>("pool", [] { return pool{host{}}; }, 16);
  add_block_rows<pool<host>>("pool_aligned", [] { return pool{host{}}; }, 128);
  add_pad_rows("among_slots", constant, [](pad_type&, std::size_t) { return 0; });
  add_pad_rows("among_pending_pulls", linear, [](pad_type& pad, std::size_t n) {
    return spread(n, [&](std::size_t at) { return pad.pull(at / 2 + 1); });
  });
  const auto finished = [](pad_type& pad, std::size_t n) {
    auto tile = pad.pull_now(0);
    auto requests = spread(n, [&](std::size_t) { return pad.write_back(tile); });
    wait_all(requests);
    return requests;
  };
  add_pad_rows("among_finished_pushes", linear, finished);
  add_pad_rows("after_requests", constant,
               [=](pad_type& pad, std::size_t n) { return finished(pad, n).size(); });
  add("pipeline_of_tiles", linear, [](std::size_t n) {
    std::vector<int> array(n);
    return seconds_of([&] {
      for_each_tile(
          host{}, std::tuple{tile_update{array, tiling<1>{n, 1}}}, [](auto&) {}, {},
          inline_engine{});
    });
  });
#ifdef SEAM_WITH_OPENCL
  const cl::Device device = test::opencl_device();
  const cl::CommandQueue queue{cl::Context{device}, device};
  add_guard_rows("cl_buffer", cl_buffer{queue});
  add_guard_rows("checked_cl_buffer", checked{cl_buffer{queue}});
  add_guard_rows("cl_svm", cl_svm<>{queue});
#endif
}};

}  // namespace
}  // namespace seam::bench
