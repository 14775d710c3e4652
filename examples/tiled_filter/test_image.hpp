#pragma once

#include <seam/seam.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace seam::examples {

/// Noise, in which a misplaced row, column or tile cannot go unnoticed.
inline std::vector<std::uint8_t> make_test_image(const coordinates<2>& size) {
  std::vector<std::uint8_t> pixels(size[0] * size[1]);
  std::uint64_t state = 1;
  for (auto& pixel : pixels) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    pixel = static_cast<std::uint8_t>(state >> 56);
  }
  return pixels;
}

/// Counts the pixels of `output` that are not the blur of `input`, without tiles or halos.
inline std::size_t count_wrong_pixels(std::span<const std::uint8_t> input,
                                      std::span<const std::uint8_t> output,
                                      const coordinates<2>& size) {
  const std::size_t columns = size[1];
  std::vector<int> sums(columns + 2);
  std::size_t wrong = 0;
  for (std::size_t row = 0; row < size[0]; ++row) {
    const std::uint8_t* above = &input[(row == 0 ? 0 : row - 1) * columns];
    const std::uint8_t* here = &input[row * columns];
    const std::uint8_t* below = &input[std::min(row + 1, size[0] - 1) * columns];
    for (std::size_t x = 0; x < columns; ++x) sums[x + 1] = above[x] + 2 * here[x] + below[x];
    sums.front() = sums[1];
    sums.back() = sums[columns];
    for (std::size_t x = 0; x < columns; ++x) {
      const int expected = (sums[x] + 2 * sums[x + 1] + sums[x + 2] + 8) >> 4;
      wrong += output[row * columns + x] != expected ? 1U : 0U;
    }
  }
  return wrong;
}

}  // namespace seam::examples
