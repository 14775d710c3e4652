#pragma once

#include <cstddef>
#include <cstdint>

#include <vector_types.h>

/// The work of every row: the kernel adds 1 to each word of a request.
namespace seam::bench::channels {

template <std::size_t Bytes>
struct alignas(64) message {
  static constexpr unsigned size = Bytes / sizeof(uint4);
  /// One thread takes a small message, and a block takes a large one.
  static constexpr unsigned threads = Bytes <= 64 ? 1 : size;

  /// Every word depends on the number, so a torn, lost or repeated message cannot pass.
  void number(std::uint64_t id) noexcept {
    for (unsigned i = 0; i < size; ++i) parts[i] = part_of(id, i, 0);
  }

  [[nodiscard]] bool answers(std::uint64_t id) const noexcept {
    unsigned wrong = 0;
    for (unsigned i = 0; i < size; ++i) {
      const uint4 got = parts[i];
      const uint4 due = part_of(id, i, 1);
      wrong |= (got.x ^ due.x) | (got.y ^ due.y) | (got.z ^ due.z) | (got.w ^ due.w);
    }
    return wrong == 0;
  }

  uint4 parts[size];

 private:
  static uint4 part_of(std::uint64_t id, unsigned index, unsigned added) noexcept {
    const unsigned first = static_cast<unsigned>(id) * 2654435761U + 4 * index + added;
    return {first, first + 1, first + 2, first + 3};
  }
};

__device__ inline uint4 answer(uint4 part) {
  return {part.x + 1, part.y + 1, part.z + 1, part.w + 1};
}

}  // namespace seam::bench::channels
