#pragma once

// Uses each main feature once, so that a toolchain has to instantiate it. A compiler that only
// parses the headers misses what goes wrong inside a template.

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <vector>

#include <seam/seam.hpp>

namespace toolchains {

inline constexpr std::size_t count = 20000;

inline void expect(bool holds, const char* feature) {
  if (holds) return;
  std::fprintf(stderr, "wrong result: %s\n", feature);
  std::abort();
}

inline std::vector<int> ramp() {
  std::vector<int> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<int>(i);
  return values;
}

template <seam::backend B>
void use_memory(const B& policy) {
  const std::vector<int> input = ramp();
  seam::buffer<int, B> data{count, policy};
  seam::copy_async(input, data).wait();
  seam::fill(data.slice(seam::box<2>{{count / 2, 2}, {0, 1}, {2, 1}}), -1);
  expect(data.map_async(seam::read_only).get()[3] == -1, "a box and map_async");

  auto values = seam::make_vector_for_overwrite<int>(count, policy);
  seam::copy(data, seam::lend(values, seam::overwrite));
  expect(values.size() == count && values.back() == input.back(), "a vector");
}

template <seam::backend B>
void use_tiles(const B& policy) {
  const std::vector<int> input = ramp();
  std::vector<int> output(count);
  const seam::tiling<1> tiles{count, 3000};
  seam::for_each_tile(
      policy, seam::tile_input{input, tiles}, seam::tile_output{output, tiles},
      [](auto& in, auto& out) {
        seam::copy(seam::lend(in, seam::read_only), seam::lend(out, seam::overwrite));
      },
      seam::pipeline_options{}.with_slots(3));
  expect(output == input, "for_each_tile");

  seam::scratchpad pad{output, tiles, 2, policy};
  expect(pad.slot_count() == 2 && pad.pull_now(1).map(seam::read_only)[0] == 3000, "a scratchpad");
}

template <seam::backend B>
void use_chunks(const B& policy) {
  std::size_t given = 0;
  std::size_t written = 0;
  const auto read = [&](std::span<int> into) -> std::size_t {
    into[0] = 0;
    return ++given <= 10 ? 1 : 0;
  };
  const auto write = [&](std::span<const int> from) { written += from.size(); };
  seam::for_each_chunk(
      policy, seam::chunk_input<int>(read, {.size = 4}),
      seam::chunk_output<int>(write, {.size = 4}),
      [](auto& in, auto& out) {
        seam::fill(seam::lend(out, seam::overwrite), 1);
        out.keep(in.size());
      },
      seam::chunk_options{}.with_slots(2));
  expect(written == 10, "for_each_chunk");
}

template <seam::backend B>
void use_policy(const B& policy) {
  use_memory(policy);
  use_tiles(policy);
  use_chunks(policy);
}

}  // namespace toolchains
