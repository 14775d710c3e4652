#pragma once

#include <algorithm>
#include <cstddef>
#include <random>
#include <vector>

#include "support/noise.hpp"

/// The data of the spilling rows: 8 GiB of noise, cut into buffers. It uses nothing of the library.
namespace seam::bench {

inline constexpr std::size_t smallest_part_bytes = std::size_t{1} << 20U;
inline constexpr std::size_t largest_part_bytes = 256 * smallest_part_bytes;
inline constexpr std::size_t model_bytes = 32 * largest_part_bytes;
inline constexpr std::size_t model_words = model_bytes / sizeof(word);

/// The words of one buffer.
struct model_part {
  [[nodiscard]] std::size_t bytes() const { return words * sizeof(word); }

  std::size_t first = 0;
  std::size_t words = 0;
};

/// What a kernel does to a part, whose words should be the noise plus an addend. All but `fill`
/// compare every word, so a pass finds whatever it or the pass before it has moved wrongly.
enum class action : unsigned char {
  fill,
  read,
  read_slowly,  ///< It takes as long as a link of 25 GB/s would need for the part.
  raise,        ///< It also adds 1 to each word.
};

/// 160 parts of every power of two from 1 to 256 MiB, in a shuffled order.
inline std::vector<model_part> mixed_parts() {
  std::vector<model_part> parts;
  for (std::size_t total = 0; total < model_bytes; total += 2 * largest_part_bytes) {
    parts.push_back({.words = smallest_part_bytes / sizeof(word)});
    for (std::size_t bytes = smallest_part_bytes; bytes <= largest_part_bytes; bytes *= 2) {
      parts.push_back({.words = bytes / sizeof(word)});
    }
  }
  std::shuffle(parts.begin(), parts.end(), std::mt19937{});
  for (std::size_t i = 1; i < parts.size(); ++i) {
    parts[i].first = parts[i - 1].first + parts[i - 1].words;
  }
  return parts;
}

inline std::vector<model_part> equal_parts(std::size_t count) {
  std::vector<model_part> parts(count, {.words = model_words / count});
  for (std::size_t i = 0; i < count; ++i) parts[i].first = i * parts[i].words;
  return parts;
}

}  // namespace seam::bench
