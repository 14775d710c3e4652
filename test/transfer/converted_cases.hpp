#pragma once

// `converted` and views with any strides as the host's end of a policy's copies and tiles.
#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "scratch/reference.hpp"
#include "support/temporary_folder.hpp"
#include "support/testing.hpp"

namespace seam::test::conversions {

/// `count` values that rise by 1 from `first`.
template <class T>
std::vector<T> rising(std::size_t count, T first = 0) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// The transpose of a dense matrix of `rows`.
template <class T>
strided_view<T, 2> transposed(std::vector<T>& matrix, std::size_t rows) {
  const std::size_t columns = matrix.size() / rows;
  return strided_view<T, 2>::with_strides(matrix.data(), {columns, rows},
                                          {sizeof(T), columns * sizeof(T)});
}

template <class T, std::size_t Rank>
std::vector<int> row_major(const strided_view<T, Rank>& view) {
  std::vector<int> values;
  for_each_position(view.extents(),
                    [&](const auto& at) { values.push_back(static_cast<int>(view[at])); });
  return values;
}

/// Engines that are made meanwhile stage everything, in parts of one page.
struct small_windows {
  small_windows() {
    setenv("SEAM_STAGING_WINDOW", "4096", 1);
    setenv("SEAM_STAGING_ROUTE", "staged", 1);
  }
  small_windows(const small_windows&) = delete;
  small_windows& operator=(const small_windows&) = delete;
  ~small_windows() {
    unsetenv("SEAM_STAGING_WINDOW");
    unsetenv("SEAM_STAGING_ROUTE");
  }
};

template <class Rig>
void check_converted_ends() {
  const small_windows settings;
  Rig rig;
  constexpr std::size_t rows = 101;
  constexpr std::size_t count = rows * 77;
  std::vector<double> doubles = rising(count, 0.25);
  buffer<int, policy_t<Rig>> data{count, rig.policy};

  SECTION("in both directions") {
    copy(converted<int>(doubles), data);
    add_to(rig, data, 3);
    copy(data, converted<int>(doubles));
    CHECK(doubles == rising(count, 3.0));
  }
  SECTION("without waiting, from a temporary and around a kernel") {
    const auto upload = copy_async(converted<int>(rising(count, 5.5)), data);
    add_to(rig, data, 2);
    copy_async(data, converted<int>(doubles)).wait();
    CHECK(doubles == rising(count, 7.0));
  }
  SECTION("of a file") {
    const temporary_folder folder;
    const auto file = file_array<double>::create(folder.path("doubles"), count);
    copy(doubles, file);
    const auto upload = copy_async(converted<int>(file), data);
    add_to(rig, data, 1);
    const auto download = copy_async(data, converted<int>(file));
    copy(file, doubles);
    CHECK(doubles == rising(count, 1.0));
  }
  SECTION("to elements that the parts cut") {
    using triple = std::array<int, 3>;
    const auto spread = [](double x) noexcept {
      return triple{static_cast<int>(3 * x), static_cast<int>(3 * x) + 1,
                    static_cast<int>(3 * x) + 2};
    };
    std::vector<triple> expected(count);
    std::ranges::transform(doubles, expected.begin(), spread);
    buffer<triple, policy_t<Rig>> triples{count, rig.policy};
    copy(converted<triple>(doubles, spread), triples);
    std::vector<triple> found(count);
    copy(triples, found);
    CHECK(found == expected);
  }
  SECTION("with a function that throws") {
    const auto picky = converted<int>(
        doubles, [](double x) { return x < 5000 ? x : throw std::domain_error{"too large"}; });
    CHECK_THROWS_AS(copy(picky, data), std::domain_error);
    const auto upload = copy_async(picky, data);
    CHECK_THROWS_AS(add_to(rig, data, 1), std::domain_error);
  }
  SECTION("transposed") {
    std::vector<int> matrix = rising<int>(count);
    copy(transposed(matrix, rows), data);
    CHECK(contents(data) == row_major(transposed(matrix, rows)));
    add_to(rig, data, 4);
    copy_async(data, converted<int>(transposed(doubles, rows))).wait();
    CHECK(doubles == rising(count, 4.0));
  }
  SECTION("as tiles") {
    const tiling<2> tiles{{77, rows}, {40, 48}};
    const auto with_halo = tiles.with_halo({2, 3}, boundary::wrap);
    std::vector<int> expected = row_major(transposed(doubles, rows));
    scratchpad pad{converted<int>(transposed(doubles, rows)), with_halo, 2, rig.policy};
    for (std::size_t index = 0; index < tiles.count(); ++index) {
      CHECK(wrong_elements(pad.pull_now(index), with_halo,
                           strided_view<int, 2>{expected, {77, rows}}) == 0);
    }
    std::vector<float> floats(count);
    for_each_tile(rig.policy, tile_input{converted<int>(doubles), tiles},
                  tile_output{converted<int>(floats), tiles}, [&](auto& in, auto& out) {
                    rig.add(lend(out, overwrite), lend(in, read_only), 9);
                  });
    CHECK(floats == rising(count, 9.0F));
  }
  SECTION("as a tile that is lent before it arrives") {
    scratchpad pad{converted<int>(doubles), tiling<1>{count, count}, 1, rig.policy};
    auto pull = pad.pull(0);
    rig.add(lend(data, overwrite), lend(pull, read_only), 6);
    CHECK(contents(data) == rising(count, 6));
  }
}

}  // namespace seam::test::conversions
