// `indexed`, its loans and its refusals, on policies that need no SDK.
#include <array>
#include <cstdint>
#include <limits>
#include <random>
#include <set>
#include <stdexcept>
#include <vector>

#include "support/temporary_folder.hpp"
#include "support/worker_rig.hpp"
#include "transfer/scattered_cases.hpp"

namespace seam::test::transfers::scattered {

using Catch::Matchers::ContainsSubstring;
using ids = std::vector<int>;

TEST_CASE("a set of blocks answers as a plain set of bytes does", "[indexed]") {
  std::mt19937 random{GENERATE(1U, 2U)};
  // Wide gaps make a sorted list of it, and narrow ones a bitmap.
  const std::size_t spread = GENERATE(12U, 3000U);
  struct sample {
    detail::box_shape shape;
    detail::byte_set bytes;
    std::set<std::uint64_t> plain;
  };
  const auto make = [&] {
    const std::size_t each = 1 + random() % 3;
    const std::size_t origin = random() % 3;
    std::vector<std::size_t> numbers(1 + random() % 5);
    for (std::size_t& n : numbers) n = random() % 4 == 0 ? spread / each : random() % 5;
    const detail::box_shape shape{
        std::make_shared<detail::block_list>(std::span{std::as_const(numbers)}, each, 4000), 1};
    sample made{shape, {origin + shape.begin(), origin + shape.end(), shape.blocks()}, {}};
    for (const std::size_t n : numbers) {
      for (std::size_t i = 0; i < each; ++i) made.plain.insert(origin + n * each + i);
    }
    return made;
  };
  std::size_t wrong = 0;
  std::size_t apart = 0;
  std::size_t covered = 0;
  for (int round = 0; round < 2000; ++round) {
    const sample a = make();
    const sample b = make();
    const bool meet = std::ranges::any_of(b.plain, [&](auto x) { return a.plain.contains(x); });
    const bool covers = std::ranges::includes(a.plain, b.plain);
    std::set<std::uint64_t> visited;
    a.bytes.all_runs([&](std::uint64_t first, std::uint64_t last) {
      wrong += a.plain.contains(first - 1) || a.plain.contains(last);
      while (first < last) visited.insert(first++);
      return true;
    });
    wrong +=
        a.bytes.meets(b.bytes) != meet || a.bytes.covers(b.bytes) != covers || visited != a.plain;
    apart += !meet;
    covered += covers;
  }
  CHECK(wrong == 0);
  CHECK(apart > 100);
  CHECK(covered > 100);
}

TEST_CASE("a bad index is refused with its position, and nothing moves", "[indexed]") {
  std::vector<int> table = counting(43);
  std::vector<int> rows(12, -1);
  CHECK_THROWS_WITH(indexed(table, ids{0, -3, 1}, 4), ContainsSubstring("-3 at position 1"));
  CHECK_THROWS_WITH(indexed(table, ids{0, 9, 10}, 4), ContainsSubstring("10 at position 2"));
  CHECK_THROWS_AS(indexed(table, std::array<std::int8_t, 1>{-128}), std::out_of_range);
  CHECK_THROWS_AS(indexed(table, std::array{UINT64_MAX / 4 + 1}, 4), std::out_of_range);
  CHECK_THROWS_AS(indexed(table, ids{0}, 0), std::invalid_argument);
  CHECK_THROWS_AS(indexed(table, ids{0}, -1), std::invalid_argument);

  std::vector<int> large(1 << 16, 7);
  for (const ids& twice : {ids{5, 2, 5}, ids{16000, 2, 16000}}) {
    CHECK_THROWS_WITH(seam::copy(rows, indexed(large, twice, 4)),
                      ContainsSubstring("position 0 and at position 2"));
    CHECK_THROWS_AS(copy_async(rows, indexed(large, twice, 4)), std::invalid_argument);
  }
  CHECK(large == std::vector<int>(large.size(), 7));
  CHECK_THROWS_AS(seam::copy(indexed(table, ids{1, 2}, 4), rows), std::invalid_argument);
  CHECK(rows == std::vector<int>(12, -1));

  seam::copy(indexed(table, ids{9, 0, 9}, 4), rows);
  CHECK(rows == ids{36, 37, 38, 39, 0, 1, 2, 3, 36, 37, 38, 39});
  CHECK_FALSE(copy_async(indexed(table, ids{}, 4), std::span<int>{}).valid());
}

TEST_CASE("blocks of one array may interleave, but not meet", "[indexed]") {
  auto data = counting_buffer(8, host{});
  seam::copy(indexed(data, ids{0, 4, 6}), indexed(data, ids{7, 1, 3}));
  CHECK(contents(data) == ids{0, 4, 2, 6, 4, 5, 6, 0});
  CHECK_THROWS_WITH(seam::copy(indexed(data, ids{0, 4}), indexed(data, ids{2, 0})),
                    ContainsSubstring("overlapping"));
  CHECK_THROWS_AS(seam::copy(data.slice(3, 2), indexed(data, ids{0, 4})), std::invalid_argument);
  const box<2> column{{4, 2}, {0, 0}, {4, 1}};
  seam::copy(data.slice(column), indexed(data, ids{7, 5, 3, 1}));
  CHECK(contents(data) == ids{0, 6, 2, 4, 4, 2, 6, 0});
  CHECK_THROWS_AS(seam::copy(data.slice(column), indexed(data, ids{7, 5, 3, 2})),
                  std::invalid_argument);
  seam::fill(indexed(data, ids{3, 0}, 2), 9);
  CHECK(contents(data) == ids{9, 9, 2, 4, 4, 2, 9, 9});
}

TEST_CASE("the two sides may have blocks of different lengths", "[indexed]") {
  const worker_rig rig;
  auto data = counting_buffer(12, rig.policy);
  std::vector<int> out(9, -1);
  seam::copy(indexed(data, ids{5, 0, 2}, 2), indexed(out, ids{2, 0}, 3));
  CHECK(out == ids{1, 4, 5, -1, -1, -1, 10, 11, 0});
}

TEST_CASE("a view keeps its indices, and a temporary array", "[indexed]") {
  ids picked{2, 0};
  const auto view = indexed(counting(3, 10), picked);
  picked.assign(1000, -1);
  std::vector<int> out(2);
  copy_async(view, out).wait();
  CHECK(out == ids{12, 10});

  std::vector<int> grid = counting(12);
  const auto padded = strided_view<int, 2>{grid, {3, 4}}.subview({0, 1}, {3, 2});
  std::vector<int> rows(4);
  seam::copy(indexed(padded, ids{2, 0}, 2), rows);
  CHECK(rows == ids{9, 10, 1, 2});
}

TEST_CASE("runs that touch are merged", "[indexed]") {
  struct counting_source {
    using element_type = int;
    [[nodiscard]] static std::size_t size() { return 1000; }
    void read(const strided_box& box, std::byte* /*first*/) { reads.push_back(box.row_bytes); }
    std::vector<std::size_t> reads;
  } source;
  std::vector<int> out(60);
  seam::copy(indexed(source, ids{7, 8, 9, 3, 4, 0}, 10), out);
  CHECK(source.reads == std::vector<std::size_t>{120, 80, 40});
}

TEST_CASE("a loan of blocks holds those alone", "[indexed]") {
  const worker_rig rig;
  auto cache = counting_buffer(16, rig.policy);
  std::vector<int> page(2);
  const auto even = lend(indexed(cache, ids{6, 0, 2, 2}, 2), read_write);
  CHECK(even.size() == cache.size());
  const auto odd = lend(indexed(cache, ids{1, 5}, 2), read_write);
  CHECK(odd.data() == even.data());
  CHECK(cache.map(read_only, 6, 4)[0] == 6);
  CHECK_THROWS_AS(cache.map(read_only, 6, 5), coherence_error);
  CHECK_THROWS_WITH(lend(indexed(cache, ids{7, 2}, 2), read_only), ContainsSubstring("blocks of"));
  CHECK_THROWS_AS(lend(cache, read_only), coherence_error);

  seam::copy(indexed(even, ids{12, 1}), page);
  CHECK(page == ids{12, 1});
  CHECK_THROWS_AS(seam::copy(even.slice(1, 2), page), coherence_error);
  CHECK_THROWS_AS(seam::fill(even, 0), coherence_error);
  CHECK(lend(indexed(cache, ids{}, 2), read_write).empty());
}

TEST_CASE("a container lends only the named blocks", "[indexed]") {
  const adapted<worker_rig<>, checked> rig;
  auto values = counting_vector(8, rig.policy);
  std::vector<int> two(2);
  {
    const auto loan = lend(indexed(values, ids{3, 0}, 2), read_write);
    rig.policy.queue().enqueue([at = loan.data()] { at[1] = at[7] + 10; });
    values[3] = -3;
    seam::copy(indexed(values, ids{5, 2}), two);
    CHECK_THROWS_AS(seam::copy(indexed(values, ids{5, 1}), two), coherence_error);
  }
  CHECK(two == ids{5, 2});
  CHECK(contents(values) == ids{0, 17, 2, -3, 4, 5, 6, 7});
}

TEST_CASE("an overwrite loan under checked spoils only its blocks", "[indexed]") {
  const adapted<worker_rig<>, checked> rig;
  auto cache = counting_buffer(6, rig.policy);
  {
    const auto loan = lend(indexed(cache, ids{4, 1}), overwrite);
    seam::fill(indexed(loan, ids{1, 4}), 9);
  }
  CHECK(contents(cache) == ids{0, 9, 2, 3, 9, 5});
}

TEST_CASE("many ended loans of blocks hold up no other block", "[indexed]") {
  const worker_rig rig;
  auto cache = counting_buffer(400, rig.policy);
  rig.policy.finish();
  stall kernel{rig.hold()};
  for (int i = 0; i < 50; ++i)
    lend(indexed(cache, ids{2 * i, 398 - 2 * i}), read_write).give_back();
  CHECK(cache.try_map(read_only, 201, 1).has_value());
  CHECK_FALSE(cache.try_map(read_only, 398, 1).has_value());
  // Beyond the table's room, ranges are merged, and no work is forgotten.
  for (int i = 50; i < 100; ++i)
    lend(indexed(cache, ids{2 * i, 398 - 2 * i}), read_write).give_back();
  for (const std::size_t used : {0U, 98U, 200U, 398U}) {
    CHECK_FALSE(cache.try_map(read_only, used, 1).has_value());
  }
}

TEST_CASE("blocks of a file are read and written", "[indexed]") {
  const temporary_folder folder;
  auto data = counting_buffer(12, host{});
  copy_async(indexed(data, ids{3, 0}, 3),
             indexed(file_array<int>::create(folder.path("a"), 9), ids{0, 2}, 3))
      .wait();
  const file_array<const int> saved{folder.path("a"),
                                    GENERATE(file_route::cached, file_route::mapped)};
  std::vector<int> got(9);
  seam::copy(indexed(saved, ids{2, 1, 0}, 3), got);
  CHECK(got == ids{0, 1, 2, 0, 0, 0, 9, 10, 11});
}

TEST_CASE("route_of answers for any two ends", "[indexed]") {
  std::vector<int> values(4);
  buffer<int, host> data{4, host{}};
  const worker_rig rig;
  const auto other = counting_buffer(4, rig.policy);
  CHECK(route_of(indexed(values, ids{1, 0}), data.slice(0, 2)).means == copy_means::cpu);
  CHECK(route_of(values, std::vector<int>(4)).route == copy_route::host);
  CHECK_THAT(route_of(other, values).reason, ContainsSubstring("no staging engine"));
}

}  // namespace seam::test::transfers::scattered
