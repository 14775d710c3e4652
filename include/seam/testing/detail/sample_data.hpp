#pragma once

#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

#include <seam/seam.hpp>

// Arrays of `int` for tests. Each function throws what its allocation or its map throws.
namespace seam::testing::detail {

/// `count` consecutive numbers, starting at `first`.
inline std::vector<int> counting(std::size_t count, int first = 0) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// `values` with `amount` added to `count` of them from `offset`.
inline std::vector<int> raised(std::vector<int> values, std::size_t offset, std::size_t count,
                               int amount) {
  for (int& value : std::span{values}.subspan(offset, count)) value += amount;
  return values;
}

/// A copy of `values` that Catch2 can compare and print.
inline std::vector<int> contents(std::span<const int> values) {
  return {values.begin(), values.end()};
}

/// A copy of a buffer's elements, read through a map.
template <backend B>
std::vector<int> contents(const buffer<int, B>& data) {
  return contents(data.map(read_only));
}

/// Overwrites `values` with consecutive numbers, starting at `first`.
inline void count_into(std::span<int> values, int first = 0) {
  std::iota(values.begin(), values.end(), first);
}

/// Overwrites a buffer, through a map, with consecutive numbers, starting at `first`.
template <backend B>
void count_into(buffer<int, B>& data, int first = 0) {
  auto mapped = data.map(overwrite);
  count_into(mapped, first);
}

/// A buffer that holds 0, 1, 2 and so on.
template <backend B>
buffer<int, B> counting_buffer(std::size_t count, const B& policy) {
  buffer<int, B> data{count, policy};
  count_into(data);
  return data;
}

/// A vector that holds 0, 1, 2 and so on.
template <backend B>
vector<int, B> counting_vector(std::size_t count, const B& policy) {
  vector<int, B> data(count, policy);
  count_into(data);
  return data;
}

}  // namespace seam::testing::detail
