#include "scratch/reference.hpp"

#include <seam/seam.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>

#include <cstdint>
#include <cstring>
#include <random>
#include <set>
#include <vector>

namespace tiling_tests {
using namespace seam;
using namespace seam::test;

constexpr tiling<2> ragged{{10, 7}, {4, 3}};
static_assert(ragged.count() == 9 && ragged.grid() == coordinates<2>{3, 3});
static_assert(ragged[{2, 2}].origin() == coordinates<2>{8, 6});
static_assert(ragged[8].interior() == coordinates<2>{2, 1});
static_assert(ragged.with_halo({1, 2})[8].extents() == coordinates<2>{4, 5});
static_assert(ragged.with_halo({1, 2}).with_row_multiple(8).slot_size() == 6 * 8);
static_assert(tiling<1>{5, 100}.slot_size() == 5);
static_assert(tiling<2>{{0, 9}, {2, 2}}.count() == 0);
static_assert(tiling<2>{{1L << 20, 1L << 20}, {3, 5}}[{349525, 1}].origin()[0] == 1048575);

TEST_CASE("bad geometry is refused", "[tiling]") {
  constexpr std::size_t huge = std::size_t{1} << 62;
  CHECK_THROWS_AS((tiling<2>{{4, 4}, {0, 1}}), std::invalid_argument);
  CHECK_THROWS_AS((tiling<2>{{4, -4}, {1, 1}}), std::invalid_argument);
  CHECK_THROWS_AS((tiling<2>{{huge, 4}, {1, 1}}), std::invalid_argument);
  CHECK_THROWS_AS(ragged.with_halo({huge, 0}), std::invalid_argument);
  CHECK_THROWS_AS(ragged.with_halo({huge / 4, 9}), std::invalid_argument);
  CHECK_THROWS_AS(ragged.with_row_multiple(SIZE_MAX), std::invalid_argument);
  CHECK_THROWS_AS(ragged.with_row_multiple(0), std::invalid_argument);
  CHECK_THROWS_AS(ragged[9], std::out_of_range);
  CHECK_THROWS_AS((ragged[{0, 3}]), std::out_of_range);

  auto array = counting(70);
  CHECK_THROWS_AS((tiled_array{std::span{array}.first(69), ragged}), std::invalid_argument);
  CHECK_THROWS_AS((strided_view<int, 2>{array.data(), {10, 7}, 7}), std::invalid_argument);
  CHECK_THROWS_AS((strided_view<int, 2>{array.data(), {2, 7}, 29}), std::invalid_argument);
  const strided_view<int, 2> view{array, {7, 10}};
  CHECK_THROWS_AS((tiled_array{view, ragged}), std::invalid_argument);
  CHECK_THROWS_AS(view.subview({6, 0}, {2, 1}), std::out_of_range);
  CHECK(view.subview({2, 3}, {2, 2})(1, 1) == 34);
}

/// Moves the image in pieces that end anywhere, as an engine that stages does.
struct piecewise_engine {
  std::mt19937* random;

  void submit(transfer_for<host::driver_type>& job) const {
    const auto slot = job.open_slot();
    for (std::size_t at = 0; at < job.bytes();) {
      const std::size_t length = std::min(job.bytes() - at, 1 + (*random)() % job.bytes());
      std::byte* image = slot.memory + slot.offset + at;
      std::vector<std::byte> piece(image, image + length);
      job.is_pull() ? job.gather(at, piece) : job.scatter(at, piece);
      std::memcpy(image, piece.data(), length);
      at += length;
    }
    job.complete();
  }
};

template <std::size_t Rank>
tiling<Rank> random_tiling(std::mt19937& random) {
  constexpr unsigned limit = Rank == 1 ? 40 : Rank == 2 ? 9 : Rank == 3 ? 4 : 3;
  coordinates<Rank> array, tile, halo;
  for (std::size_t d = 0; d < Rank; ++d) {
    array[d] = 1 + random() % limit;
    tile[d] = 1 + random() % limit;
    halo[d] = random() % 2 * (random() % (limit / 2 + 1));
  }
  boundary rules[Rank];
  for (boundary& each : rules) each = static_cast<boundary>(random() % 5);
  return tiling<Rank>{array, tile}.with_halo(halo, rules).with_row_multiple(1 + random() % 3);
}

// The expected values are those of scipy.ndimage 1.10's correlate1d, with one weight of 1.
TEST_CASE("reflect and mirror equal scipy's, in halos wider than the array", "[tiling]") {
  const auto padded = [](std::size_t size, boundary rule) {
    const std::vector<int> array = counting(size);
    scratchpad pad{array, tiling<1>{size, size}.with_halo({7}, rule), 1, host{}, inline_engine{}};
    std::string digits;
    for (const int value : pad.pull_now(0).map(read_only)) digits += std::to_string(value);
    return digits;
  };
  CHECK(padded(1, boundary::reflect) == "000000000000000");
  CHECK(padded(2, boundary::reflect) == "1100110011001100");
  CHECK(padded(3, boundary::reflect) == "00122100122100122");
  CHECK(padded(1, boundary::mirror) == "000000000000000");
  CHECK(padded(2, boundary::mirror) == "1010101010101010");
  CHECK(padded(3, boundary::mirror) == "12101210121012101");
}

TEMPLATE_TEST_CASE_SIG("random tilings follow the element-wise rules", "[tiling]",
                       ((std::size_t Rank), Rank), 1, 2, 3, 5) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    const auto tiles = random_tiling<Rank>(random);
    coordinates<Rank> strides;
    std::size_t size = sizeof(rgb);
    for (std::size_t d = Rank; d-- > 0;) {
      strides[d] = size;
      size = size * tiles.extents()[d] + random() % 3;
    }
    std::vector<std::uint8_t> bytes(size);
    for (auto& each : bytes) each = static_cast<std::uint8_t>(random());
    auto expected = bytes;
    const auto view_of = [&](auto& memory) {
      return strided_view<rgb, Rank>::with_strides(reinterpret_cast<rgb*>(memory.data()),
                                                   tiles.extents(), strides);
    };
    const auto invert_green = [](rgb& pixel) { pixel[1] ^= 0xFF; };
    for_each_position(tiles.extents(),
                      [&](const auto& at) { invert_green(view_of(expected)[at]); });

    const rgb constant{1, 2, 3};
    scratchpad pad{tiled_array{view_of(bytes), tiles, constant}, 2, host{},
                   piecewise_engine{&random}};
    for (std::size_t index = 0; index < tiles.count(); ++index) {
      auto held = pad.pull_now(index);
      REQUIRE(held.size() <= tiles.slot_size());
      REQUIRE(wrong_elements(held, tiles, view_of(bytes), constant) == 0);
      {
        auto mapped = held.map(read_write);
        const auto view = held.view(mapped);
        for_each_position(held.extents(), [&](const auto& at) { invert_green(view[at]); });
      }
      pad.push_now(std::move(held));
    }
    // The interiors cover every element once, and nothing else.
    REQUIRE(bytes == expected);
  }
}

TEST_CASE("a tile's neighbours are those that its halo reads", "[tiling]") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    const auto tiles = random_tiling<2>(random);
    const auto shape = tiles[random() % tiles.count()];
    std::set<std::size_t> expected;
    for_each_position(shape.extents(), [&](const auto& place) {
      if (const auto at = source_of(tiles, shape, place)) {
        const auto& tile = tiles.tile_extents();
        expected.insert(tiles.index_of({(*at)[0] / tile[0], (*at)[1] / tile[1]}));
      }
    });
    std::multiset<std::size_t> found;
    detail::neighbourhood{tiles}.for_each(shape.index(), [&](std::size_t n) { found.insert(n); });
    REQUIRE(found == std::multiset<std::size_t>{expected.begin(), expected.end()});
  }
}

}  // namespace tiling_tests
