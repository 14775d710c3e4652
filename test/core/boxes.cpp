// The geometry of boxes, against a model that lists every element.
#include <algorithm>
#include <random>

#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/testing.hpp"

namespace seam::test::boxes {

using Catch::Matchers::ContainsSubstring;

std::vector<std::size_t> places(const box<5>& shape, std::size_t start) {
  std::vector<std::size_t> all{0};
  for (std::size_t d = 0; d < 5; ++d) {
    std::vector<std::size_t> longer;
    for (const std::size_t outer : all) {
      for (std::size_t i = 0; i < shape.part[d]; ++i)
        longer.push_back(outer * shape.extents[d] + shape.origin[d] + i);
    }
    all = longer;
  }
  for (std::size_t& place : all) place += start;
  return all;
}

TEST_CASE("random boxes of one buffer are copied, or refused exactly when they overlap") {
  std::mt19937 random{7};
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    box<5> from;
    box<5> to;
    const bool one_array = round % 2 == 0;
    for (std::size_t d = 0; d < 5; ++d) {
      from.part[d] = to.part[d] = 1 + random() % 2;
      from.extents[d] = from.part[d] + random() % 3;
      to.extents[d] = one_array ? from.extents[d] : to.part[d] + random() % 3;
      for (box<5>* each : {&from, &to})
        each->origin[d] = random() % (each->extents[d] - each->part[d] + 1);
    }
    const std::size_t start = one_array ? 0 : random() % 40;
    auto data = counting_buffer(1100, host{});
    const auto source = data.slice(0, detail::volume(from.extents)).slice(from);
    const auto target = data.slice(start, detail::volume(to.extents)).slice(to);
    const auto read = places(from, 0);
    const auto written = places(to, start);
    std::vector<int> expected = counting(1100);
    if (std::ranges::find_first_of(read, written) != read.end()) {
      ++refused;
      REQUIRE_THROWS_AS(seam::copy(source, target), std::invalid_argument);
    } else {
      seam::copy(source, target);
      for (std::size_t i = 0; i < read.size(); ++i)
        expected[written[i]] = static_cast<int>(read[i]);
    }
    REQUIRE(bool{contents(data) == expected});
  }
  CHECK((refused > 300 && refused < 2700));
}

TEST_CASE("a box that does not fit is refused with both shapes") {
  auto data = counting_buffer(24, host{});
  auto other = counting_buffer(24, host{});
  CHECK_THROWS_WITH(data.slice(box<2>{{4, 6}, {1, 4}, {2, 3}}),
                    "a box of {2, 3} at {1, 4} is not inside an array of {4, 6}");
  CHECK_THROWS_AS(data.slice(box<1>{{24}, {SIZE_MAX}, {2}}), std::out_of_range);
  CHECK_THROWS_WITH(data.slice(box<2>{{5, 6}, {0, 0}, {1, 1}}),
                    ContainsSubstring("{5, 6}") && ContainsSubstring("24"));
  CHECK_THROWS_WITH(seam::copy(data.slice(box<2>{{4, 6}, {0, 0}, {2, 3}}),
                               other.slice(box<2>{{4, 6}, {0, 0}, {3, 2}})),
                    ContainsSubstring("{2, 3}") && ContainsSubstring("{3, 2}"));
  const box<2> nothing{{4, 6}, {4, 0}, {0, 6}};
  seam::copy(data.slice(nothing), other.slice(nothing));
  seam::fill(other.slice(nothing), 1);
  CHECK(copy_async(data.slice(nothing), other.slice(nothing)).ready());
  CHECK(contents(other) == counting(24));
}

TEST_CASE("a box moves only its own bytes") {
  const tracked policy{host{}};
  buffer data{from_range, counting(1000), policy};
  std::vector<int> face(100);
  seam::copy(data.slice(box<3>{{10, 10, 10}, {0, 0, 9}, {10, 10, 1}}), face);
  CHECK(policy.stats().bytes_to_host == 100 * sizeof(int));
  CHECK(face.back() == 999);
}

}  // namespace seam::test::boxes
