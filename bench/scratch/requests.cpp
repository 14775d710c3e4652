// What a request costs beside its copy. Tiles are visited in a cycle that is longer than the pad
// has slots, so every pull is a miss.
#include <seam/seam.hpp>

#include <benchmark/benchmark.h>

#include <cstddef>
#include <cstring>
#include <numeric>
#include <thread>
#include <vector>

namespace {

struct workload {
  workload(std::size_t tile_bytes, std::size_t tile_count, std::size_t slot_count)
      : tile{tile_bytes / sizeof(int)}, tiles{tile_count}, slots{slot_count}, array(tile * tiles) {
    std::iota(array.begin(), array.end(), 0);
    // Until a process has had a second thread, glibc's mutexes skip their atomic instructions.
    std::thread{[] {}}.join();
  }

  /// Calls `request(index)` for as long as `state` wants, and returns the last index.
  template <class Request>
  std::size_t cycle(benchmark::State& state, Request request) const {
    std::size_t index = 0;
    for ([[maybe_unused]] auto iteration : state) {
      if (++index == tiles) index = 0;
      request(index);
    }
    return index;
  }

  void verify(benchmark::State& state, const int* slot, std::size_t index) const {
    if (std::memcmp(slot, &array[index * tile], tile * sizeof(int)) != 0) {
      state.SkipWithError("the slot does not hold its tile");
    }
  }

  std::size_t tile, tiles, slots;
  std::vector<int> array;
};

template <bool OwnThread>
void by_hand(benchmark::State& state) {
  const workload work{4096, 64, 4};
  seam::vector<int, seam::host> scratch(work.slots * work.tile, seam::host{});
  int* slot = nullptr;
  const std::size_t last = work.cycle(state, [&](std::size_t index) {
    slot = &scratch[index % 4 * work.tile];
    const auto copy = [&] {
      std::memcpy(slot, &work.array[index * work.tile], work.tile * sizeof(int));
    };
    OwnThread ? std::thread{copy}.join() : copy();
    benchmark::ClobberMemory();
  });
  work.verify(state, slot, last);
}

template <class Engine>
void through_pad(benchmark::State& state, const workload& work) {
  const seam::tiling<1> tiles{work.array.size(), work.tile};
  seam::scratchpad pad{work.array, tiles, work.slots, seam::host{}, Engine{}};
  const std::size_t last =
      work.cycle(state, [&](std::size_t index) { pad.drop(pad.pull(index).get()); });
  const auto held = pad.pull_now(last);
  const auto mapped = held.map(seam::read_only);
  work.verify(state, mapped.data(), last);
}

template <class Engine>
void page(benchmark::State& state) {
  through_pad<Engine>(state, {4096, 64, 4});
}

// Tiles of 16 bytes leave only the bookkeeping, and let ten million of them fit into memory.
void scaling(benchmark::State& state) {
  const auto size = [&](std::size_t at) { return static_cast<std::size_t>(state.range(at)); };
  through_pad<seam::inline_engine>(state, {16, size(0), size(1)});
}

BENCHMARK(by_hand<false>)->Name("pull_4KiB_inline/baseline")->UseRealTime();
BENCHMARK(page<seam::inline_engine>)->Name("pull_4KiB_inline/seam")->UseRealTime();
BENCHMARK(by_hand<true>)->Name("pull_4KiB_threaded/baseline")->UseRealTime();
BENCHMARK(page<seam::thread_engine>)->Name("pull_4KiB_threaded/seam")->UseRealTime();
BENCHMARK(scaling)
    ->Name("request_cost/baseline")
    ->ArgNames({"tiles", "slots"})
    ->Args({100, 4})
    ->UseRealTime();
BENCHMARK(scaling)
    ->Name("request_cost/seam")
    ->ArgNames({"tiles", "slots"})
    ->ArgsProduct({{10'000, 10'000'000}, {4, 64, 4096}})
    ->UseRealTime();

}  // namespace
