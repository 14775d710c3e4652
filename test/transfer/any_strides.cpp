#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <random>
#include <span>
#include <stdexcept>
#include <vector>

#include "transfer/converted_cases.hpp"
#include "transfer/memory_source.hpp"

namespace seam::test::any_strides {

using conversions::rising;
using conversions::row_major;

/// An array of `int` whose axes are permuted, stretched, padded and reversed at random.
template <std::size_t Rank>
struct random_layout {
  explicit random_layout(std::mt19937& random) {
    std::array<std::size_t, Rank> order{};
    std::iota(order.begin(), order.end(), std::size_t{0});
    std::shuffle(order.begin(), order.end(), random);
    for (const std::size_t d : order) {
      extents[d] = random() % 5 == 0 ? 1 : 1 + random() % (Rank == 2 ? 70 : 9);
      if (random() % 3 == 0) size = size * (1 + random() % 2) + random() % 2;
      steps[d] = static_cast<std::ptrdiff_t>(size);
      if (random() % 3 == 0) {
        steps[d] = -steps[d];
        origin += (extents[d] - 1) * size;
      }
      size *= extents[d];
    }
  }

  [[nodiscard]] strided_view<int, Rank> over(std::vector<int>& memory) const {
    auto bytes = steps;
    for (auto& each : bytes) each *= std::ptrdiff_t{sizeof(int)};
    return strided_view<int, Rank>::with_strides(&memory[origin], extents, bytes);
  }

  /// Where each element lies, in row-major order.
  [[nodiscard]] std::vector<int> places() const {
    std::vector<int> result;
    for_each_position(extents, [&](const coordinates<Rank>& at) {
      auto place = static_cast<std::ptrdiff_t>(origin);
      for (std::size_t d = 0; d < Rank; ++d) place += static_cast<std::ptrdiff_t>(at[d]) * steps[d];
      result.push_back(static_cast<int>(place));
    });
    return result;
  }

  coordinates<Rank> extents;
  std::array<std::ptrdiff_t, Rank> steps{};
  std::size_t origin = 0;
  std::size_t size = 1;
};

template <std::size_t Rank>
void check_random_copies() {
  for (unsigned seed = 0; seed < 100; ++seed) {
    CAPTURE(Rank, seed);
    std::mt19937 random{seed};
    const random_layout<Rank> layout{random};
    std::vector<int> memory = rising<int>(layout.size);
    const auto view = layout.over(memory);
    const std::vector<int> places = layout.places();
    const auto [lowest, highest] = std::ranges::minmax(places);
    REQUIRE(row_major(view) == places);
    REQUIRE(view.footprint() == static_cast<std::size_t>(highest - lowest + 1) * sizeof(int));

    std::vector<int> packed(view.size());
    copy(view, packed);
    REQUIRE(packed == places);

    // An engine's pieces end anywhere.
    const detail::host_side side = detail::dense_side_of_view(view);
    REQUIRE(side.all_bytes().begin == detail::address_of(memory.data() + lowest));
    const std::size_t bytes = packed.size() * sizeof(int);
    const std::size_t first = random() % bytes;
    std::vector<std::byte> piece(1 + random() % (bytes - first));
    side.read_box({first, 0, piece.size(), 1, piece.size(), piece.size()}, piece.data(),
                  detail::plain_copy{});
    REQUIRE(std::memcmp(piece.data(), &std::as_bytes(std::span{places})[first], piece.size()) == 0);

    std::vector<int> expected = memory;
    for (int& value : packed) value = expected[static_cast<std::size_t>(value)] = -value - 1;
    copy_async(packed, view).wait();
    REQUIRE(memory == expected);
  }
}

TEST_CASE("a view with any strides is copied in row-major order", "[strides]") {
  check_random_copies<1>();
  check_random_copies<2>();
  check_random_copies<4>();
}

TEST_CASE("rows that are a multiple of a page apart are transposed", "[strides]") {
  std::vector<int> matrix = rising<int>(37 * 1024);
  const auto view = conversions::transposed(matrix, 37);
  std::vector<int> packed(matrix.size());
  copy(view, packed);
  CHECK(packed == row_major(view));
  copy(rising<int>(matrix.size()), view);
  CHECK(row_major(view) == rising<int>(matrix.size()));
}

TEST_CASE("a view with any strides is a source and a target of tiles", "[strides]") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    const random_layout<3> layout{random};
    std::vector<int> memory = rising<int>(layout.size);
    std::vector<int> expected = memory;
    for (const int place : layout.places()) expected[static_cast<std::size_t>(place)] += 1000;
    const auto tiles = tiling<3>{layout.extents, {2, 1 + random() % 9, 1 + random() % 9}}.with_halo(
        {random() % 2, random() % 2, random() % 3}, static_cast<boundary>(random() % 5));
    scratchpad pad{layout.over(memory), tiles, 3, host{}, inline_engine{}};
    for (std::size_t index = 0; index < tiles.count(); ++index) {
      auto held = pad.pull_now(index);
      REQUIRE(wrong_elements(held, tiles, layout.over(memory)) == 0);
      for (int& value : held.map(read_write)) value += 1000;
      pad.push_now(std::move(held));
    }
    REQUIRE(memory == expected);
  }
}

TEST_CASE("strides may be negative, and repeat const elements", "[strides]") {
  std::vector<int> values = rising<int>(6);
  const auto flipped = strided_view<int, 2>::with_strides(&values[3], {2, 3}, {-12, sizeof(int)});
  CHECK(flipped.byte_stride(0) == -12);
  const strided_view<const int, 2> corner = flipped.subview({0, 1}, {2, 2});
  CHECK(row_major(corner) == std::vector{4, 5, 1, 2});
  CHECK(strided_view<int, 2>::with_strides(&values[3], {2, 3}, flipped.byte_strides())(1, 2) == 2);

  using fixed = strided_view<const int, 2>;
  std::vector<int> found(6);
  copy(fixed::with_strides(values.data(), {2, 3}, {0, 4}), found);
  CHECK(found == std::vector{0, 1, 2, 0, 1, 2});
  copy(fixed::with_strides(values.data(), {2, 3}, {4, 0}), found);
  CHECK(found == std::vector{0, 0, 0, 1, 1, 1});
  copy(fixed::with_strides(values.data(), {2, 3}, {4, 4}), found);
  CHECK(found == std::vector{0, 1, 2, 1, 2, 3});
  copy(flipped, conversions::transposed(found, 3));
  CHECK(found == std::vector{3, 0, 4, 1, 5, 2});
  CHECK_THROWS_AS(copy(flipped, values), std::invalid_argument);
}

TEST_CASE("strides that overlap, misalign or overflow are refused", "[strides]") {
  using Catch::Matchers::ContainsSubstring;
  std::array<int, 8> values{};
  const auto make = [&](std::ptrdiff_t row, std::ptrdiff_t column) {
    return strided_view<int, 2>::with_strides(values.data(), {2, 3}, {row, column});
  };
  CHECK_THROWS_WITH(make(0, 4), ContainsSubstring("could overlap"));
  CHECK_THROWS_WITH(make(4, 4), ContainsSubstring("could overlap"));
  CHECK_THROWS_WITH(make(-8, 4), ContainsSubstring("{-8, 4}"));
  CHECK_THROWS_WITH(make(14, 4), ContainsSubstring("aligned"));
  CHECK_THROWS_AS(make(4, PTRDIFF_MIN), std::invalid_argument);
  CHECK(make(20, 8).footprint() == 40);
}

TEST_CASE("a reversed view follows the copies of all its bytes", "[strides]") {
  transfers::memory_source source{{7}};
  std::vector<int> values(4);
  std::vector<int> found(4);
  stall held{source.hold()};
  const auto fill = copy_async(source, std::span{values}.first(1));
  const auto read = copy_async(strided_view<int, 1>::with_strides(&values[3], 4, -4), found);
  CHECK_FALSE(read.ready());
  held.end();
  read.wait();
  CHECK(found == std::vector{0, 0, 0, 7});
}

}  // namespace seam::test::any_strides
