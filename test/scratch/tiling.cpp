#include "scratch/reference.hpp"

#include <seam/seam.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <cstdint>
#include <cstring>
#include <numeric>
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
constexpr tiling<2> inner = ragged.with_halo({2, 2}).within({1, 2}, {8, 2});
static_assert(inner.grid() == coordinates<2>{2, 1} && inner.slot_size() == 8 * 6);
static_assert(inner[1].origin() == coordinates<2>{5, 2} && inner.extents() == ragged.extents());
static_assert(inner.within({0, 0}, {10, 7}) == ragged.with_halo({2, 2}));
static_assert(inner.within({10, 0}, {0, 7}).count() == 0);
static_assert(!inner[0].inside().contains(0, 3) && inner[0].inside().contains(1, 0));
static_assert(inner[1].inside().contains(6, 5) && !inner[1].inside().contains(7, 5));
static_assert(!inner[1].inside().contains(-1, 0) && !inner[1].inside().contains(0, 6));

TEST_CASE("bad geometry is refused", "[tiling]") {
  constexpr std::size_t huge = std::size_t{1} << 62;
  CHECK_THROWS_AS((tiling<2>{{4, 4}, {0, 1}}), std::invalid_argument);
  CHECK_THROWS_AS((tiling<2>{{4, -4}, {1, 1}}), std::invalid_argument);
  CHECK_THROWS_AS((tiling<2>{{huge, 4}, {1, 1}}), std::invalid_argument);
  CHECK_THROWS_AS(ragged.with_halo({huge, 0}), std::invalid_argument);
  CHECK_THROWS_AS(ragged.with_halo({huge / 4, 9}), std::invalid_argument);
  CHECK_THROWS_AS(ragged.with_row_multiple(SIZE_MAX), std::invalid_argument);
  CHECK_THROWS_AS(ragged.with_row_multiple(0), std::invalid_argument);
  CHECK_THROWS_AS(ragged.within({1, 0}, {10, 7}), std::out_of_range);
  CHECK_THROWS_AS(ragged.within({SIZE_MAX, 0}, {2, 7}), std::out_of_range);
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
  const bool* cuts = nullptr;  // If it points at false, the image is one piece.

  void submit(transfer_for<host::driver_type>& job) const {
    const auto slot = job.open_slot();
    for (std::size_t at = 0; at < job.bytes();) {
      const std::size_t most =
          cuts != nullptr && !*cuts ? job.bytes() : 1 + (*random)() % job.bytes();
      const std::size_t length = std::min(job.bytes() - at, most);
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
  const auto tiles =
      tiling<Rank>{array, tile}.with_halo(halo, rules).with_row_multiple(1 + random() % 3);
  if (random() % 2 == 0) return tiles;
  coordinates<Rank> origin, region;
  for (std::size_t d = 0; d < Rank; ++d) {
    origin[d] = random() % array[d];
    region[d] = 1 + random() % (array[d] - origin[d]);
  }
  return tiles.within(origin, region);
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

/// Counts the calls of `read`, and how often each byte was read.
struct counted_source {
  using element_type = rgb;

  std::vector<rgb> elements;
  std::vector<unsigned> reads = std::vector<unsigned>(elements.size() * sizeof(rgb));
  std::size_t calls = 0;

  [[nodiscard]] std::size_t size() const { return elements.size(); }

  void read(const strided_box& box, std::byte* first) {
    ++calls;
    for (std::size_t row = 0; row < box.rows; ++row) {
      const std::size_t start = box.array_offset + row * box.array_pitch;
      const auto bytes = std::as_bytes(std::span{elements}).subspan(start, box.row_bytes);
      std::ranges::copy(bytes, first + row * box.slot_pitch);
      for (std::size_t i = 0; i < box.row_bytes; ++i) ++reads.at(start + i);
    }
  }

  // It is never called. With it, these pads have the type that the next test's have.
  void write(const strided_box& /*box*/, const std::byte* /*first*/) {}

  void reset() {
    std::ranges::fill(reads, 0U);
    calls = 0;
  }
  [[nodiscard]] std::size_t bytes() const { return std::reduce(reads.begin(), reads.end()); }
};

TEMPLATE_TEST_CASE_SIG("a tile reads each byte of its source once", "[tiling]",
                       ((std::size_t Rank), Rank), 1, 2, 3, 5) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    const auto tiles = random_tiling<Rank>(random);
    counted_source source{std::vector<rgb>(detail::volume(tiles.extents()))};
    for (rgb& pixel : source.elements) {
      for (auto& each : pixel) each = static_cast<std::uint8_t>(random());
    }
    const strided_view<rgb, Rank> array{source.elements, tiles.extents()};
    const rgb constant{1, 2, 3};
    bool cuts = false;
    scratchpad pad{tiled_array{source, tiles, constant}, 1, host{},
                   piecewise_engine{&random, &cuts}};
    for (unsigned round = 0; round < 8; ++round) {
      cuts = round % 4 != 0;
      source.reset();
      pad.invalidate();
      const auto held = pad.pull_now(random() % tiles.count());
      REQUIRE(wrong_elements(held, tiles, array, constant) == 0);
      REQUIRE(source.bytes() <= detail::volume(held.extents()) * sizeof(rgb));
      if (!cuts) REQUIRE(std::ranges::max(source.reads) == 1);
    }
  }
}

/// Gathers in pieces of one size.
struct even_engine {
  std::size_t piece;

  void submit(transfer_for<host::driver_type>& job) const {
    const auto slot = job.open_slot();
    for (std::size_t at = 0; at < job.bytes(); at += piece) {
      job.gather(at, {slot.memory + slot.offset + at, std::min(piece, job.bytes() - at)});
    }
    job.complete();
  }
};

TEST_CASE("a halo beyond the array adds no calls, and few where the tile is cut", "[tiling]") {
  const auto rule = static_cast<boundary>(GENERATE(0, 1, 2, 3, 4));
  const bool converts = GENERATE(false, true);
  CAPTURE(rule, converts);
  counted_source source{std::vector<rgb>(100 * 100)};
  const auto pull = [&](const tiling<2>& tiles, std::size_t piece) {
    source.reset();
    const auto view = converted<rgb>(source, [](const rgb& pixel) { return pixel; });
    const auto array = converts ? tiled_array<const rgb, 2>{view, tiles}
                                : tiled_array<const rgb, 2>{source, tiles};
    scratchpad pad{array, 1, host{}, even_engine{piece}};
    CHECK(pad.pull_now(0).size() == tiles.slot_size());
  };
  const auto square = tiling<2>{{100, 100}, {100, 100}}.with_halo({8, 8}, rule);
  pull(square, 1 << 20);
  CHECK(source.calls == 1);
  CHECK(source.bytes() == 100 * 100 * sizeof(rgb));
  // Three pieces. A cut row adds two calls, and wrapped rows come from the other end.
  pull(square, 15000);
  CHECK(source.calls <= 16);
  CHECK(source.bytes() <= (rule == boundary::wrap ? 116 * 100 + 32 : 100 * 100 + 32) * sizeof(rgb));
  // Whole pieces lie in this halo, far from the elements that they repeat.
  pull(tiling<2>{{1, 10000}, {1, 10000}}.with_halo({0, 5000}, rule), 6000);
  CHECK(source.calls <= 12);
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
    const auto region = view_of(expected).subview(tiles.region_origin(), tiles.region_extents());
    for_each_position(region.extents(), [&](const auto& at) { invert_green(region[at]); });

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
    // The interiors cover every element of the region once, and nothing else.
    REQUIRE(bytes == expected);
  }
}

TEST_CASE("a tile's neighbours are those that its halo reads", "[tiling]") {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    const auto tiles = random_tiling<2>(random);
    const auto shape = tiles[random() % tiles.count()];
    std::set<std::size_t> expected;
    for_each_position(shape.extents(), [&](const auto& place) {
      if (const auto at = source_of(tiles, shape, place)) {
        const auto& tile = tiles.tile_extents();
        const std::size_t y = (*at)[0] - tiles.region_origin()[0];
        const std::size_t x = (*at)[1] - tiles.region_origin()[1];
        if (y >= tiles.region_extents()[0] || x >= tiles.region_extents()[1]) return;
        expected.insert(tiles.index_of({y / tile[0], x / tile[1]}));
      }
    });
    std::multiset<std::size_t> found;
    detail::neighbourhood{tiles}.for_each(shape.index(), [&](std::size_t n) { found.insert(n); });
    REQUIRE(found == std::multiset<std::size_t>{expected.begin(), expected.end()});
  }
}

}  // namespace tiling_tests
