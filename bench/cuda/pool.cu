#include <benchmark/benchmark.h>

#include <seam/cuda.hpp>

#include <cstddef>
#include <cstdint>

#include "support/rows.hpp"

namespace seam::bench::cuda_pool {

using detail::check_cuda;

constexpr std::size_t bytes = std::size_t{1} << 20U;

/// Uses the block, and counts the launch.
__global__ void touch(unsigned* block, unsigned* launches) {
  block[0] = *launches + 1;
  *launches = block[0];
}

void raw_allocate(benchmark::State& state, cudaStream_t stream) {
  for (auto _ : state) {
    void* block = nullptr;
    check_cuda(cudaMallocAsync(&block, bytes, stream), "cudaMallocAsync");
    check_cuda(cudaFreeAsync(block, stream), "cudaFreeAsync");
  }
  check_cuda(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
}

template <backend B>
void seam_allocate(benchmark::State& state, const B& policy) {
  const allocator<std::byte, B> memory{policy};
  memory.deallocate(memory.allocate(bytes), bytes);
  for (auto _ : state) {
    std::byte* block = memory.allocate(bytes);
    benchmark::DoNotOptimize(block);
    memory.deallocate(block, bytes);
  }
}

template <backend B>
void seam_buffer(benchmark::State& state, const B& policy) {
  for (auto _ : state) {
    buffer<std::byte, B> block{bytes, policy};
    benchmark::DoNotOptimize(block);
  }
}

/// Times batches of `step(launches)` to their completion.
template <class Step>
void launch_loop(benchmark::State& state, const cuda_device& policy, Step step) {
  constexpr unsigned batch = 1000;
  buffer<unsigned, cuda_device> launches{1, policy};
  seam::fill(launches, 0U);
  {
    const auto counter = lend(launches, read_write);
    while (state.KeepRunningBatch(batch)) {
      for (unsigned i = 0; i < batch; ++i) step(counter.data());
      check_cuda(cudaStreamSynchronize(policy.queue()), "cudaStreamSynchronize");
    }
  }
  if (launches.map(read_only)[0] != state.iterations()) state.SkipWithError("a launch was lost");
}

const rows added{[] {
  const auto plain = cuda_device::on_device(0);
  const auto add = [](const char* name, auto row) {
    benchmark::RegisterBenchmark(name, row)->UseRealTime()->MinTime(0.1);
  };
  // Without this, CUDA's pool gives its memory back at every synchronisation.
  cudaMemPool_t cudas_own = nullptr;
  std::uint64_t keep_all = UINT64_MAX;
  check_cuda(cudaDeviceGetDefaultMemPool(&cudas_own, 0), "cudaDeviceGetDefaultMemPool");
  check_cuda(cudaMemPoolSetAttribute(cudas_own, cudaMemPoolAttrReleaseThreshold, &keep_all),
             "cudaMemPoolSetAttribute");

  add("allocate_launch_free/baseline", [plain](benchmark::State& state) {
    launch_loop(state, plain, [stream = plain.queue()](unsigned* launches) {
      void* block = nullptr;
      check_cuda(cudaMallocAsync(&block, bytes, stream), "cudaMallocAsync");
      touch<<<1, 1, 0, stream>>>(static_cast<unsigned*>(block), launches);
      check_cuda(cudaFreeAsync(block, stream), "cudaFreeAsync");
    });
  });
  add("allocate_launch_free/seam", [pooled = pool<cuda_device>{plain}](benchmark::State& state) {
    launch_loop(state, pooled.upstream(), [&](unsigned* launches) {
      buffer<unsigned, pool<cuda_device>> block{bytes / sizeof(unsigned), pooled};
      const auto loan = lend(block, overwrite);
      touch<<<1, 1, 0, pooled.queue()>>>(loan.data(), launches);
    });
  });

#ifdef SEAM_WITH_VULKAN
  const auto mapped = cuda_gdr::on_device(0);
  const pool<cuda_gdr> pooled{mapped};
  add("allocate_1MiB/baseline",
      [plain](benchmark::State& state) { raw_allocate(state, plain.queue()); });
  add("allocate_1MiB/seam", [pooled](benchmark::State& state) { seam_allocate(state, pooled); });
  add("allocate_1MiB/seam_buffer",
      [pooled](benchmark::State& state) { seam_buffer(state, pooled); });
  add("allocate_1MiB_unpooled/baseline",
      [mapped](benchmark::State& state) { seam_allocate(state, mapped); });
  add("allocate_1MiB_unpooled/seam",
      [pooled](benchmark::State& state) { seam_allocate(state, pooled); });
#endif
}};

}  // namespace seam::bench::cuda_pool
