#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <random>
#include <span>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <seam/testing/detail/boxes.hpp>
#include <seam/testing/detail/sample_data.hpp>
#include <seam/testing/rig.hpp>

namespace seam::testing::detail {

/// An array at an odd offset of a new file, which has no name any more.
inline file_array<int> nameless_file(std::size_t count) {
  const auto path =
      std::filesystem::temp_directory_path() / ("seam-" + std::to_string(std::random_device{}()));
  file_array<int>::create(path, count, {.offset = 3}).close();
  file_array<int> made{path, 3, count};
  std::filesystem::remove(path);
  return made;
}

inline std::vector<int> contents_of(const file_array<int>& file) {
  std::vector<int> values(file.size());
  seam::copy(file, values);
  return values;
}

template <class Rig>
void files_are_sources_and_targets() {
  Rig rig;
  constexpr coordinates<3> extents{60, 50, 101};
  constexpr std::size_t count = 60 * 50 * 101;
  const file_array<int> input = nameless_file(count);
  const file_array<int> output = nameless_file(count);
  seam::copy(counting(count), input);
  buffer<int, policy_t<Rig>> data{count, rig.policy};
  const pending_copy up = copy_async(input, data);
  add_to(rig, data, 1);
  seam::copy(data, output);
  CHECK(bool{contents_of(output) == counting(count, 1)});

  const box<3> from{extents, {1, 2, 3}, {4, 5, 6}};
  const box<3> to{extents, {56, 45, 95}, {4, 5, 6}};
  seam::copy(input.slice(from), data.slice(to));
  seam::copy(data.slice(to), output.slice(from));
  CHECK(bool{contents_of(output) == with_box(counting(count, 1), from, places_of(from))});

  const tiling<3> tiles{extents, {32, 50, 60}};
  for_each_tile(
      rig.policy, tile_input{input, tiles}, tile_output{output, tiles},
      [&](auto& in, auto& out) { rig.add(lend(out, overwrite), lend(in, read_only), 2); });
  CHECK(bool{contents_of(output) == counting(count, 2)});
}

/// Each step gives its history and its elements, and a kernel decides how many of them to keep.
template <class Rig>
void chunks_have_their_history() {
  Rig rig;
  constexpr std::size_t total = 103;
  constexpr std::size_t size = 10;
  for (const std::size_t history : {0U, 3U, 25U}) {
    std::size_t given = 0;
    const auto read = [&](std::span<int> into) {
      const std::size_t count = std::min({into.size(), total - given, std::size_t{7}});
      count_into(into.first(count), static_cast<int>(given) + 1);
      given += count;
      return count;
    };
    std::vector<int> written;
    const auto write = [&](std::span<const int> from) {
      written.insert(written.end(), from.begin(), from.end());
    };
    buffer<int, policy_t<Rig>> kept{1, rig.policy};
    const auto step = [&](auto& in, auto& out) {
      if (in.size() == out.size()) {
        rig.add(lend(out, overwrite), lend(in, read_only), 0);
      } else {
        const auto loan = lend(out, overwrite);
        seam::copy(lend(in, read_only), loan.slice(0, in.size()));
      }
      seam::fill(kept, static_cast<int>(in.size()) - 2);
      add_to(rig, kept, 1);
      out.keep(kept.slice(0, 1));
    };
    CHECK(for_each_chunk(rig.policy, chunk_input<int>(read, {.size = size, .history = history}),
                         chunk_output<int>(write, {.size = size + history}), step,
                         chunk_options{}.with_slots(2)) == total);
    std::vector<int> expected;
    for (std::size_t start = 0; start < total; start += size) {
      for (std::size_t i = start; i + 1 < std::min(start + size, total) + history; ++i) {
        expected.push_back(i < history ? 0 : static_cast<int>(i - history) + 1);
      }
    }
    CHECK(written == expected);
  }
}

/// Counts from 1 to `total`, in reads whose ends fall anywhere in a chunk.
struct uneven_reader {
  static constexpr bool returns_early = true;

  std::size_t operator()(std::span<int> into) {
    const std::size_t count = std::min({into.size(), total - given, 1 + given * 7 % 1500});
    count_into(into.first(count), static_cast<int>(given) + 1);
    given += count;
    return count;
  }

  std::size_t total = 0;
  std::size_t given = 0;
};

/// Each step gives nothing, or zeros, or the start of its history. Every slot is used again.
template <class Rig>
void small_chunks_move_in_groups() {
  Rig rig;
  constexpr std::size_t size = 64;
  constexpr std::size_t steps = 170;
  constexpr std::size_t history = size + 5;
  constexpr std::size_t total = steps * size - 3;
  std::vector<std::vector<int>> written;
  const auto write = [&](std::span<const int> from) {
    written.emplace_back(from.begin(), from.end());
  };
  const auto step = [&](auto& in, auto& out) {
    const std::size_t number = in.position() / size;
    if (number % 5 == 0) return;
    const auto from = lend(in, read_only);
    if (number % 5 != 1) seam::copy(from.slice(0, size), lend(out, overwrite));
    out.keep(1 + number % size);
  };
  CHECK(for_each_chunk(rig.policy,
                       chunk_input<int>(uneven_reader{total}, {.size = size, .history = history}),
                       chunk_output<int>(write, {.size = size}), step) == total);
  std::vector<std::vector<int>> expected;
  for (std::size_t number = 0; number < steps; ++number) {
    if (number % 5 == 0) continue;
    std::vector<int>& kept = expected.emplace_back(1 + number % size);
    if (number % 5 != 1) count_into(std::span{kept}, static_cast<int>(number * size - history) + 1);
  }
  CHECK(bool{written == expected});
}

}  // namespace seam::testing::detail
