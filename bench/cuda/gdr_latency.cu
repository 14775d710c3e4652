// Small updates and read-backs through cuda_gdr, each beside the copy that it replaces.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <thread>

#include <benchmark/benchmark.h>

#include <seam/cuda.hpp>

#include "support/rows.hpp"

namespace gdr_latency {

using word = std::uint32_t;
using gdr_buffer = seam::buffer<word, seam::cuda_gdr>;
using device_buffer = seam::buffer<word, seam::cuda_device>;
using pinned_vector = seam::vector<word, seam::cuda_pinned>;

constexpr unsigned small_table = 4 << 10;
constexpr unsigned large_table = 64 << 10;

void check(cudaError_t code) { seam::detail::check_cuda(code, "a baseline's call"); }

template <class Work>
double seconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

__global__ void count_stale(const word* table, word first, word* stale) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (table[i] != first + i) atomicAdd(stale, 1);
}

__global__ void write_ramp(word* data, std::size_t count, word first) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) data[i] = first + static_cast<word>(i);
}

/// One table that the host replaces and a kernel checks, held both ways.
struct table_rig {
  table_rig(const seam::cuda_gdr& policy, std::size_t bytes)
      : gpu{policy},
        source(bytes / sizeof(word), seam::cuda_pinned{gpu.queue()}),
        guarded{bytes / sizeof(word), gpu},
        unguarded{bytes / sizeof(word), plain},
        stale{1, plain},
        raw{seam::lend(unguarded, seam::read_write)},
        stale_loan{seam::lend(stale, seam::read_write)} {
    seam::fill(stale_loan, 0);
  }

  /// Not timed: both sides start from a table in host memory, pinned for the baseline's sake.
  void next_table() { std::iota(source.begin(), source.end(), ++first); }

  void guarded_update() {
    auto host = guarded.map(seam::overwrite);
    seam::streaming_store(host.data(), source.data(), host.size_bytes());
  }
  void raw_update() {
    check(cudaMemcpyAsync(raw.data(), source.data(), raw.size_bytes(), cudaMemcpyHostToDevice,
                          gpu.queue()));
  }

  void guarded_launch() { launch(seam::lend(guarded, seam::read_only).data()); }
  void launch(const word* table) {
    count_stale<<<static_cast<unsigned>(source.size() / 1024), 1024, 0, gpu.queue()>>>(
        table, first, stale_loan.data());
  }
  void raw_sync() { check(cudaStreamSynchronize(gpu.queue())); }

  void verify(benchmark::State& state) {
    word wrong[1] = {1};
    seam::copy(stale_loan, wrong);
    if (wrong[0] != 0 || cudaGetLastError() != cudaSuccess) state.SkipWithError("stale table");
  }

  seam::cuda_gdr gpu;
  seam::cuda_device plain{gpu.queue()};
  pinned_vector source;
  gdr_buffer guarded;
  device_buffer unguarded;
  device_buffer stale;
  seam::device_span<word, seam::cuda_device> raw;
  seam::device_span<word, seam::cuda_device> stale_loan;
  word first = 0;
};

/// How the work before the timed part was waited for. After the runtime's own call, the library
/// cannot know that the stream is idle, and the next map has to ask.
enum class waited { by_finish, by_runtime };

void wait(const seam::cuda_gdr& gpu, waited how) {
  how == waited::by_finish ? gpu.finish() : check(cudaStreamSynchronize(gpu.queue()));
}

void overwrite_guarded(benchmark::State& state, const seam::cuda_gdr& gpu, waited how) {
  table_rig rig{gpu, small_table};
  const seam::gdr_mapping mapping = seam::cuda_gdr::mapping_of(rig.guarded);
  double cpu = 0;
  for ([[maybe_unused]] auto _ : state) {
    rig.next_table();
    state.SetIterationTime(seconds_of([&] {
      cpu += seconds_of([&] { rig.guarded_update(); });
      mapping.await_arrival();
    }));
    rig.guarded_launch();
    wait(gpu, how);
  }
  state.counters["cpu_us"] = {cpu * 1e6, benchmark::Counter::kAvgIterations};
  rig.verify(state);
}

void overwrite_copied(benchmark::State& state, const seam::cuda_gdr& gpu) {
  table_rig rig{gpu, small_table};
  for ([[maybe_unused]] auto _ : state) {
    rig.next_table();
    state.SetIterationTime(seconds_of([&] {
      rig.raw_update();
      rig.raw_sync();
    }));
    rig.launch(rig.raw.data());
    rig.raw_sync();
  }
  rig.verify(state);
}

/// Keeps the link busy with uploads of 256 MiB on another stream.
class bulk_uploads {
 public:
  bulk_uploads() : from_(words, 1, seam::cuda_pinned{gpu_.queue()}), to_{words, gpu_} {
    sender_ = std::jthread{[this](const std::stop_token& stop) {
      const auto to = seam::lend(to_, seam::overwrite);
      for (; !stop.stop_requested(); ++sent_) {
        check(cudaMemcpyAsync(to.data(), from_.data(), to.size_bytes(), cudaMemcpyHostToDevice,
                              gpu_.queue()));
        gpu_.finish();
      }
    }};
    while (sent_ == 0) std::this_thread::yield();
  }

 private:
  static constexpr std::size_t words = (std::size_t{256} << 20) / sizeof(word);

  seam::cuda_device gpu_ = seam::cuda_device::on_device(0);
  pinned_vector from_;
  device_buffer to_;
  std::atomic<int> sent_{0};
  std::jthread sender_;
};

void update_kernel_sync(benchmark::State& state, const seam::cuda_gdr& gpu, unsigned bytes,
                        bool guarded, bool beside_uploads) {
  table_rig rig{gpu, bytes};
  std::optional<bulk_uploads> uploads;
  if (beside_uploads) uploads.emplace();
  for ([[maybe_unused]] auto _ : state) {
    rig.next_table();
    state.SetIterationTime(seconds_of([&] {
      if (guarded) {
        rig.guarded_update();
        rig.guarded_launch();
        gpu.finish();
      } else {
        rig.raw_update();
        rig.launch(rig.raw.data());
        rig.raw_sync();
      }
    }));
  }
  uploads.reset();
  rig.verify(state);
}

/// Not inlined, so that both sides run the same code.
[[gnu::noinline]] word sum_of(const word* data, std::size_t count) {
  return std::accumulate(data, data + count, word{0});
}

/// A kernel writes new values before each timed read. Without `how`, it is the baseline.
void read_and_sum(benchmark::State& state, const seam::cuda_gdr& gpu, std::optional<waited> how) {
  const auto count = static_cast<std::size_t>(state.range(0)) / sizeof(word);
  gdr_buffer guarded{count, gpu};
  device_buffer unguarded{count, seam::cuda_device{gpu.queue()}};
  const auto raw = seam::lend(unguarded, seam::read_write);
  pinned_vector landing(count, seam::cuda_pinned{gpu.queue()});
  word first = 0;
  const auto produce = [&](word* data) {
    write_ramp<<<static_cast<unsigned>(count / 256 + 1), 256, 0, gpu.queue()>>>(data, count,
                                                                                ++first);
  };
  static_cast<void>(guarded.map(seam::read_only));  // Its window is pinned once, as `landing` is.
  for ([[maybe_unused]] auto _ : state) {
    how ? produce(seam::lend(guarded, seam::overwrite).data()) : produce(raw.data());
    wait(gpu, how.value_or(waited::by_runtime));
    word sum = 0;
    state.SetIterationTime(seconds_of([&] {
      if (how) {
        const auto host = guarded.map(seam::read_only);
        sum = sum_of(host.data(), count);
      } else {
        check(cudaMemcpy(landing.data(), raw.data(), raw.size_bytes(), cudaMemcpyDeviceToHost));
        sum = sum_of(landing.data(), count);
      }
    }));
    if (sum != static_cast<word>(first * count + count * (count - 1) / 2)) {
      state.SkipWithError("wrong sum");
      break;
    }
  }
}

template <class Function, class... Args>
auto* add(const std::string& name, int iterations, Function function, Args... args) {
  return benchmark::RegisterBenchmark(name.c_str(), function, args...)
      ->UseManualTime()
      ->Iterations(iterations)
      ->Unit(benchmark::kMicrosecond);
}

const seam::bench::rows added{[] {
  const auto gpu = seam::cuda_gdr::on_device(0);
  benchmark::AddCustomContext("cuda_gdr", gpu.info().device + ", " + gpu.info().reason);
  add("overwrite_4KiB/baseline", 3000, overwrite_copied, gpu);
  add("overwrite_4KiB/seam", 3000, overwrite_guarded, gpu, waited::by_finish);
  add("overwrite_4KiB/seam_after_raw_sync", 3000, overwrite_guarded, gpu, waited::by_runtime);
  add("update_kernel_sync_idle/baseline", 3000, update_kernel_sync, gpu, small_table, false, false);
  add("update_kernel_sync_idle/seam", 3000, update_kernel_sync, gpu, small_table, true, false);
  add("update_kernel_sync_beside_uploads/baseline", 3000, update_kernel_sync, gpu, small_table,
      false, true);
  add("update_kernel_sync_beside_uploads/seam", 3000, update_kernel_sync, gpu, small_table, true,
      true);
  // A driver may put a small copy into the command stream, past the copy engine's queue.
  add("update_64KiB_beside_uploads/baseline", 30, update_kernel_sync, gpu, large_table, false,
      true);
  add("update_64KiB_beside_uploads/seam", 3000, update_kernel_sync, gpu, large_table, true, true);
  for (const int bytes : {256, 4 << 10, 16 << 10, 1 << 20, 64 << 20}) {
    const int iterations = bytes < (1 << 20) ? 2000 : 20;
    add("read_and_sum/baseline", iterations, read_and_sum, gpu, std::nullopt)->Arg(bytes);
    add("read_and_sum/seam", iterations, read_and_sum, gpu, waited::by_finish)->Arg(bytes);
    add("read_and_sum/seam_after_raw_sync", iterations, read_and_sum, gpu, waited::by_runtime)
        ->Arg(bytes);
  }
}};

}  // namespace gdr_latency
