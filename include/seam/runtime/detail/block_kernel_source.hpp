#pragma once

#include <cstddef>
#include <cstdint>

namespace seam::detail {

/// The one argument of the kernel that copies scattered blocks. The blocks' numbers travel in it,
/// so no table has to outlive the call, and a captured launch needs nothing kept.
struct block_launch {
  /// CUDA and HIP take at most 4 KiB of arguments.
  static constexpr std::size_t capacity = 1000;
  /// In place of a table: that side's blocks are 0, 1, 2 and so on.
  static constexpr std::uint32_t no_table = ~std::uint32_t{0};

  std::byte* to;
  const std::byte* from;
  std::uint32_t to_table;  // Where that side's numbers start in `numbers`.
  std::uint32_t from_table;
  std::uint32_t word_bytes;   // What a thread moves at one time: 16, 4 or 1.
  std::uint32_t block_words;  // In one block.
  std::uint32_t words;        // In all blocks.
  std::uint32_t numbers[capacity];
};

static_assert(sizeof(block_launch) <= 4096);

inline constexpr const char* block_kernel_name = "seam_copy_blocks";

/// HIP compiles this at run time, and the stand-in runtimes run it on the CPU. CUDA loads the PTX
/// that `scripts/block-kernel-ptx` makes of it, so run that script after any change.
///
/// Neighbouring threads move neighbouring words. Each starts several loads before its first store,
/// which lets a few multiprocessors fill a link with a long latency.
inline constexpr const char* block_kernel_source = R"(
constexpr unsigned capacity = 1000;
constexpr unsigned no_table = ~0U;
constexpr unsigned loads_in_flight = 4;

struct __attribute__((aligned(16))) wide_word { unsigned a, b, c, d; };

struct block_launch {
  char* to;
  const char* from;
  unsigned to_table, from_table, word_bytes, block_words, words;
  unsigned numbers[capacity];
};

template <class Word>
__device__ inline void move_words(char* const* to, const char* const* from, const bool* wanted) {
  Word held[loads_in_flight];
#pragma unroll
  for (unsigned k = 0; k < loads_in_flight; ++k) {
    held[k] = Word{};
    if (wanted[k]) held[k] = *reinterpret_cast<const Word*>(from[k]);
  }
#pragma unroll
  for (unsigned k = 0; k < loads_in_flight; ++k) {
    if (wanted[k]) *reinterpret_cast<Word*>(to[k]) = held[k];
  }
}

extern "C" __global__ void __launch_bounds__(1024) seam_copy_blocks(const block_launch job) {
  const unsigned threads = gridDim.x * blockDim.x;
  const unsigned long long block_bytes = job.block_words * job.word_bytes;
  const bool to_numbered = job.to_table != no_table;
  const bool from_numbered = job.from_table != no_table;
  const unsigned to_table = to_numbered ? job.to_table : 0;
  const unsigned from_table = from_numbered ? job.from_table : 0;
#pragma unroll 1
  for (unsigned first = blockIdx.x * blockDim.x + threadIdx.x; first < job.words;
       first += loads_in_flight * threads) {
    char* to[loads_in_flight];
    const char* from[loads_in_flight];
    bool wanted[loads_in_flight];
#pragma unroll
    for (unsigned k = 0; k < loads_in_flight; ++k) {
      wanted[k] = first + k * threads < job.words;
      const unsigned word = wanted[k] ? first + k * threads : first;
      const unsigned block = word / job.block_words;
      const unsigned within = (word - block * job.block_words) * job.word_bytes;
      const unsigned to_number = job.numbers[to_table + block];
      const unsigned from_number = job.numbers[from_table + block];
      to[k] = job.to + ((to_numbered ? to_number : block) * block_bytes + within);
      from[k] = job.from + ((from_numbered ? from_number : block) * block_bytes + within);
    }
    if (job.word_bytes == 16) move_words<wide_word>(to, from, wanted);
    else if (job.word_bytes == 4) move_words<unsigned>(to, from, wanted);
    else move_words<char>(to, from, wanted);
  }
}
)";

}  // namespace seam::detail
