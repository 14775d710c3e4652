#pragma once

// A pad follows seam's own writes to its source, on any policy.
#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include <seam/seam.hpp>

#include "support/testing.hpp"

namespace seam::test {

/// Pulls a tile, which stays resident, and returns its first element.
template <class Pad>
int front_of(Pad& pad, std::size_t index) {
  const auto held = pad.pull_now(index);
  return held.map(read_only).front();
}

/// Starts to push a tile that is all `value`.
template <class Pad>
auto push_painted(Pad& pad, std::size_t index, int value) {
  auto held = pad.pull_now(index);
  std::ranges::fill(held.map(read_write), value);
  return pad.push(std::move(held));
}

template <class B>
void follows_writes_to_a_buffer(const B& policy) {
  buffer source{from_range, counting(40), policy};
  buffer other{from_range, counting(40, 100), policy};
  scratchpad pad{source, tiling<1>{40, 10}, 4, policy};
  CHECK(front_of(pad, 1) == 10);
  seam::fill(source, 1);
  CHECK(front_of(pad, 1) == 1);
  seam::copy(std::vector{2}, source.slice(10, 1));
  CHECK(front_of(pad, 1) == 2);
  seam::copy(other, source);
  CHECK(front_of(pad, 1) == 110);
  source.map(read_write)[10] = 3;
  CHECK(front_of(pad, 1) == 3);
  seam::fill(lend(source, overwrite), 4);
  CHECK(front_of(pad, 1) == 4);
  seam::fill(source.slice(box<2>{{4, 10}, {0, 0}, {4, 1}}), 5);
  CHECK(front_of(pad, 1) == 5);
  const pending_copy unawaited = copy_async(std::vector(40, 6), source);
  CHECK(front_of(pad, 1) == 6);
  for_each_tile(policy, std::tuple{tile_output{source, tiling<1>{40, 8}}},
                [](auto& out) { seam::fill(lend(out, overwrite), 7); });
  CHECK(front_of(pad, 1) == 7);
}

template <class B>
void follows_writes_to_a_vector(const B& policy) {
  seam::vector<int, B> source(40, 0, policy);
  buffer other{from_range, counting(40, 100), policy};
  scratchpad pad{source, tiling<1>{40, 10}, 4, policy};
  CHECK(front_of(pad, 1) == 0);
  seam::fill(lend(source, overwrite), 1);
  CHECK(front_of(pad, 1) == 1);
  seam::copy(other, source);
  CHECK(front_of(pad, 1) == 110);
  seam::fill(other, 2);
  copy_async(other, source).wait();
  CHECK(front_of(pad, 1) == 2);
}

}  // namespace seam::test
