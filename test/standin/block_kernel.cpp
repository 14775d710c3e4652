// Runs the source of the library's kernel for scattered blocks on the CPU, thread by thread.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include <seam/runtime/detail/block_kernel_source.hpp>

#include "simulator.hpp"

namespace standin::gpu {
namespace {

struct coordinate {
  unsigned x = 0;
};
constinit thread_local coordinate gridDim, blockDim, blockIdx, threadIdx;

}  // namespace

namespace device_code {
// NOLINTBEGIN(bugprone-reserved-identifier): the kernel's language names them
#define __device__
#define __global__
#define __launch_bounds__(threads)
// NOLINTEND(bugprone-reserved-identifier)
#include "block_kernel_source.inc"
}  // namespace device_code

namespace {

using device_code::block_launch;
using host_launch = seam::detail::block_launch;

static_assert(sizeof(block_launch) == sizeof(host_launch) &&
                  offsetof(block_launch, numbers) == offsetof(host_launch, numbers) &&
                  device_code::capacity == host_launch::capacity &&
                  device_code::no_table == host_launch::no_table,
              "the kernel and its caller must agree on the argument");

/// Checks the range from a side's lowest block to its highest.
std::function<bool()> check_side(const block_launch& job, const char* start, unsigned table,
                                 bool written) {
  const std::size_t count = job.words / job.block_words;
  const std::size_t block_bytes = std::size_t{job.block_words} * job.word_bytes;
  std::size_t lowest = 0;
  std::size_t highest = count - 1;
  if (table != device_code::no_table) {
    const auto [low, high] = std::minmax_element(job.numbers + table, job.numbers + table + count);
    lowest = *low;
    highest = *high;
  }
  if (reinterpret_cast<std::uintptr_t>(start) % job.word_bytes != 0) misuse("a misaligned word");
  return kernel_access(start + lowest * block_bytes, (highest - lowest + 1) * block_bytes, written);
}

}  // namespace

work block_kernel(void** arguments, unsigned groups, unsigned threads) {
  block_launch job;
  std::memcpy(&job, arguments[0], sizeof job);
  const auto target_usable = check_side(job, job.to, job.to_table, true);
  const auto source_usable = check_side(job, job.from, job.from_table, false);
  return [=] {
    if (!target_usable() || !source_usable()) return;
    gridDim.x = groups;
    blockDim.x = threads;
    for (blockIdx.x = 0; blockIdx.x < groups; ++blockIdx.x) {
      for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x)
        device_code::seam_copy_blocks(job);
    }
  };
}

}  // namespace standin::gpu
