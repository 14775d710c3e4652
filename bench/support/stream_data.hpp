#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "support/cores.hpp"
#include "support/noise.hpp"

/// The arrays that the streaming rows of every API share, and the check of their result.
namespace seam::bench {

inline constexpr std::size_t stream_bytes = std::size_t{1} << 30;
inline constexpr std::size_t stream_words = stream_bytes / sizeof(word);
inline constexpr std::size_t tile_bytes = std::size_t{4} << 20;
inline constexpr std::size_t tile_words = tile_bytes / sizeof(word);

/// Differs for every pass of the program, so an earlier result cannot stand in for a missing one.
inline word new_addend() {
  static word passes = 0;
  return ++passes * 0x01010101U;
}

/// An input and an output of one size.
struct stream_data {
  /// Whether the output is the input plus `addend`.
  [[nodiscard]] bool holds_sum(word addend) const {
    return all_of_indices(in.size(), [from = in.data(), to = out.data(), addend](std::size_t i) {
      return to[i] == from[i] + addend;
    });
  }

  std::span<const word> in;
  std::span<word> out;
};

/// Fills the input with noise and the output with zeros, so that all their pages exist.
inline stream_data filled_data(word* input, word* output) {
  all_of_indices(stream_words, [=](std::size_t i) {
    input[i] = noise(i);
    output[i] = 0;
    return true;
  });
  return {{input, stream_words}, {output, stream_words}};
}

/// In ordinary memory from `new`.
inline const stream_data& pageable_data() {
  static const std::unique_ptr<word[]> input{new word[stream_words]};
  static const std::unique_ptr<word[]> output{new word[stream_words]};
  static const stream_data data = filled_data(input.get(), output.get());
  return data;
}

}  // namespace seam::bench
