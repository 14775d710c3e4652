#pragma once

#include <cstddef>
#include <stdexcept>
#include <utility>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <seam/testing/detail/sample_data.hpp>
#include <seam/testing/rig.hpp>

namespace seam::testing::detail {

/// The places of a box's elements in its array, which are also their values in a counting array.
inline std::vector<int> places_of(const box<3>& shape) {
  std::vector<int> places;
  const auto& [extents, origin, part] = shape;
  for (std::size_t z = origin[0]; z < origin[0] + part[0]; ++z) {
    for (std::size_t y = origin[1]; y < origin[1] + part[1]; ++y) {
      for (std::size_t x = origin[2]; x < origin[2] + part[2]; ++x) {
        places.push_back(static_cast<int>((z * extents[1] + y) * extents[2] + x));
      }
    }
  }
  return places;
}

/// `array` with `values` in a box.
inline std::vector<int> with_box(std::vector<int> array, const box<3>& shape,
                                 const std::vector<int>& values) {
  std::size_t next = 0;
  for (const int place : places_of(shape)) array[static_cast<std::size_t>(place)] = values[next++];
  return array;
}

template <class Rig>
void boxes_move_only_their_elements() {
  Rig rig;
  constexpr coordinates<3> small_cube{4, 5, 6};
  constexpr coordinates<3> large{7, 6, 8};
  auto from = counting_buffer(120, rig.policy);
  auto to = counting_buffer(336, rig.policy);
  buffer<int, host> elsewhere{from_range, counting(336), host{}};
  for (const box<3>& source :
       {box<3>{small_cube, {0, 0, 5}, {4, 5, 1}}, box<3>{small_cube, {0, 4, 0}, {4, 1, 6}},
        box<3>{small_cube, {3, 0, 0}, {1, 5, 6}}, box<3>{small_cube, {1, 2, 3}, {3, 3, 3}}}) {
    const box<3> target{large, {2, 1, 2}, source.part};
    const std::vector<int> moved = places_of(source);
    const std::vector<int> expected = with_box(counting(336), target, moved);
    const auto check_and_reset = [&] {
      CHECK(contents(to) == expected);
      count_into(to);
    };
    add_to(rig, from, 0);
    seam::copy(from.slice(source), to.slice(target));
    check_and_reset();
    std::vector<int> dense(moved.size());
    seam::copy(from.slice(source), dense);
    seam::copy(dense, to.slice(target));
    check_and_reset();
    dense.assign(moved.size(), 0);
    copy_async(from.slice(source), dense).wait();
    const pending_copy up = copy_async(dense, to.slice(target));
    check_and_reset();
    const pending_copy out = copy_async(from.slice(source), elsewhere.slice(target));
    seam::copy(elsewhere.slice(target), to.slice(target));
    check_and_reset();
    seam::fill(to.slice(target), -3);
    CHECK(contents(to) == with_box(counting(336), target, std::vector<int>(moved.size(), -3)));
    count_into(to);
  }
  // Two faces of one array interleave.
  const box<3> last{large, {0, 0, 7}, {7, 6, 1}};
  const box<3> first{large, {0, 0, 0}, {7, 6, 1}};
  copy_async(to.slice(last), to.slice(first)).wait();
  CHECK(contents(to) == with_box(counting(336), first, places_of(last)));
  // An array behind a header ends with its buffer, but not at a multiple of its pitches.
  auto headed = counting_buffer(3 + from.size(), rig.policy);
  const box<3> corner{small_cube, {1, 2, 3}, {3, 3, 3}};
  const box<3> start{small_cube, {0, 0, 0}, {3, 3, 3}};
  seam::copy(from.slice(start), headed.slice(3, from.size()).slice(corner));
  std::vector<int> behind(from.size());
  seam::copy(headed.slice(3, from.size()), behind);
  CHECK(behind == with_box(counting(from.size(), 3), corner, places_of(start)));
  // Axes of length 1 need not match.
  const box<3> upright{small_cube, {0, 0, 1}, {4, 5, 1}};
  const box<3> flat{large, {6, 0, 0}, {1, 4, 5}};
  count_into(to);
  {
    const auto loan = lend(to, read_write);
    seam::copy(from.slice(upright), loan.slice(flat));
    rig.add(loan, loan, 0);
  }
  CHECK(contents(to) == with_box(counting(336), flat, places_of(upright)));
  CHECK_THROWS_AS(seam::copy(to.slice(last), to.slice(last)), std::invalid_argument);
}

template <class Rig>
void buffers_are_sources_and_targets_of_tiles() {
  Rig rig;
  auto from = counting_buffer(7 * 6 * 8, rig.policy);
  buffer<int, policy_t<Rig>> to{from.size(), rig.policy};
  const tiling<3> tiles{{7, 6, 8}, {4, 4, 5}};
  add_to(rig, from, 1);
  for_each_tile(
      rig.policy, tile_input{from, tiles}, tile_output{to, tiles},
      [&](auto& in, auto& out) { rig.add(lend(out, overwrite), lend(in, read_only), 2); });
  add_to(rig, to, 3);
  CHECK(contents(to) == counting(from.size(), 6));

  const std::vector<int> same = counting(from.size(), 6);
  const auto check_pulls = [&](const auto& wider) {
    scratchpad on_device{tiled_array{std::as_const(to), wider, -5}, 1, rig.policy};
    scratchpad on_host{tiled_array{same, wider, -5}, 1, host{}, inline_engine{}};
    for (const std::size_t index : {std::size_t{0}, wider.count() - 1}) {
      CHECK(contents(on_device.pull_now(index).map(read_only)) ==
            contents(on_host.pull_now(index).map(read_only)));
    }
  };
  for (const boundary rule :
       {boundary::clamp, boundary::wrap, boundary::constant, boundary::reflect, boundary::mirror}) {
    check_pulls(tiles.with_halo({1, 2, 1}, rule));
    check_pulls(tiling<4>{{2, 3, 7, 8}, {1, 3, 1, 8}}.with_halo({1, 4, 0, 0}, rule));
  }
}

}  // namespace seam::testing::detail
