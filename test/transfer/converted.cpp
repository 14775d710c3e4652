#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <optional>
#include <span>
#include <stdexcept>
#include <thread>
#include <vector>

#include "support/host_rig.hpp"
#include "transfer/converted_cases.hpp"
#include "transfer/memory_source.hpp"

namespace seam::test::conversions {

using transfers::memory_source;

TEST_CASE("converted and reordered ends work on the host", "[converted]") {
  check_converted_ends<host_rig>();
}

TEST_CASE("long runs convert at any alignment, and touch nothing else", "[converted]") {
  // These are long enough to be written past the cache.
  constexpr std::size_t count = 1'100'003;
  std::vector<double> doubles = rising(count + 2, 0.5);
  const auto inner = std::span{doubles}.subspan(1, count);
  std::vector<int> ints(count + 2, 0);
  copy(converted<int>(inner), std::span{ints}.subspan(1, count));
  std::vector<int> expected = rising<int>(count + 2);
  expected.back() = 0;
  CHECK(ints == expected);

  copy(std::span{ints}.subspan(1, count), converted<int>(inner));
  CHECK(doubles.front() == 0.5);
  CHECK(doubles.back() == count + 1.5);
  CHECK(std::ranges::equal(inner, rising(count, 1.0)));
}

TEST_CASE("any end on the host can be converted", "[converted]") {
  // The rows are longer than the buffer through which an end without an address passes.
  constexpr std::size_t width = 40'000;
  const box<2> part{{3, width}, {1, 2}, {2, width - 5}};
  std::vector<double> doubles = rising<double>(3 * width);
  const auto padded =
      strided_view<double, 2>{doubles, part.extents}.subview(part.origin, part.part);
  const std::vector<int> expected = row_major(padded);
  std::vector<int> found(expected.size());
  const std::vector<int> other = rising(found.size(), -9);

  SECTION("a view with gaps") {
    copy(converted<int>(padded), found);
    copy(other, converted<int>(padded));
  }
  SECTION("a box of a file") {
    const temporary_folder folder;
    const auto file = file_array<double>::create(folder.path("doubles"), doubles.size());
    copy(doubles, file);
    copy(converted<int>(file.slice(part)), found);
    copy(other, converted<int>(file.slice(part)));
    copy(file, doubles);
  }
  SECTION("a converted end") {
    copy(converted<int>(converted<float>(padded)), found);
    copy(converted<float>(other), converted<float>(converted<int>(padded)));
  }
  CHECK(found == expected);
  CHECK(row_major(padded) == other);
  CHECK(doubles[2 * width + 1] == 2 * width + 1);
  CHECK(doubles.back() == 3 * width - 1);
}

TEST_CASE("converted and indexed nest either way", "[converted]") {
  std::vector<double> table = rising(8, 0.5);
  const std::vector ids{3, 0};
  std::vector<int> found(4);
  copy(converted<int>(indexed(table, ids, 2)), found);
  CHECK(found == std::vector{6, 7, 0, 1});
  copy(indexed(converted<int>(table), ids, 2), found);
  CHECK(found == std::vector{6, 7, 0, 1});
  copy(converted<int>(indexed(transposed(table, 2), ids, 2)), found);
  CHECK(found == std::vector{3, 7, 0, 4});
  copy_async(found, converted<int>(indexed(table, ids, 2))).wait();
  const std::vector<double> expected{0, 4, 2.5, 3.5, 4.5, 5.5, 3, 7};
  CHECK(table == expected);

  const auto twice = converted<int>(indexed(table, std::vector{1, 1}, 2));
  CHECK_THROWS_AS(copy(found, twice), std::invalid_argument);
  CHECK_THROWS_AS(copy(found, converted<int>(indexed(transposed(table, 2), std::vector{1, 1}, 2))),
                  std::invalid_argument);
  scratchpad pad{twice, tiling<1>{4, 2}, 1, host{}};
  auto held = pad.pull_now(1);
  CHECK(first_of(held) == 2);
  CHECK_THROWS_AS(pad.push_now(std::move(held)), std::invalid_argument);
  pad.drop(std::move(held));  // NOLINT(bugprone-use-after-move): a failed push gives it back.
  CHECK(table == expected);
}

TEST_CASE("a converted end keeps the order of its inner end's copies", "[converted]") {
  memory_source source{rising(100, 1)};
  std::vector<int> inner(100);
  std::vector<double> result(100);
  stall held{source.hold()};
  const auto fill = copy_async(source, inner);
  std::optional view{converted<double>(inner)};
  const auto read = copy_async(*view, result);
  view.reset();
  const auto write = copy_async(rising(100, 7.0), converted<double>(inner));
  CHECK_FALSE(read.ready());
  CHECK_FALSE(write.ready());
  held.end();
  write.wait();
  CHECK(result == rising(100, 1.0));
  CHECK(inner == rising(100, 7));
}

TEST_CASE("a converted source stays on the thread that it asks for", "[converted]") {
  struct bound_source : memory_source {
    using memory_source::memory_source;
    static bool single_threaded() { return true; }
  } source{rising<int>(10)};
  std::vector<double> same_thread(10);
  const auto is_here = [here = std::this_thread::get_id()](int) {
    return std::this_thread::get_id() == here;
  };
  const auto pending = copy_async(converted<double>(source, is_here), same_thread);
  CHECK(same_thread == std::vector<double>(10, 1));
  CHECK_FALSE(detail::end_of(static_cast<const converted_view<double>&>(converted<double>(source)))
                  .side.stageable);
}

TEST_CASE("a converted end is refused where its inner end would be", "[converted]") {
  std::vector<double> doubles(8);
  vector<int, host> values(8, host{});
  const auto view = converted<double>(values);
  {
    const auto loan = lend(values, read_write);
    CHECK_THROWS_AS(copy(view, doubles), coherence_error);
    CHECK_THROWS_AS(copy_async(doubles, view), coherence_error);
  }
  CHECK_NOTHROW(copy(view, doubles));
  CHECK_THROWS_AS(copy(converted<double>(doubles), doubles), std::invalid_argument);
  CHECK_THROWS_AS(copy(converted<double>(std::vector<int>(7)), doubles), std::invalid_argument);
  CHECK_FALSE(copy_async(converted<double>(std::vector<int>{}), std::span<double>{}).valid());
}

TEST_CASE("a created file is dropped if a copy into its converted view fails", "[converted]") {
  const temporary_folder folder;
  const auto created = [&] {
    return converted<int>(file_array<double>::create(folder.path("out"), 4));
  };
  const reported_errors reported;
  memory_source broken{rising<int>(4), true};
  {
    const auto target = created();
    CHECK_THROWS_AS(copy(broken, target), error);
  }
  {
    const auto target = created();
    CHECK_THROWS_AS(copy(rising<int>(3), target), std::invalid_argument);
  }
  CHECK(folder.file_count() == 0);
  CHECK(std::ranges::count(reported_errors::take(), '\n') == 2);
  const auto pending = copy_async(rising<int>(4), created());
  pending.wait();
  CHECK(folder.read("out").size() == 4 * sizeof(double));
}

TEST_CASE("a pad forgets the converted tiles that a copy makes stale", "[converted]") {
  std::vector<double> doubles(64);
  std::size_t reads = 0;
  const auto counted = [&](double value) { return ++reads, value; };
  const tiling<2> tiles{{8, 8}, {2, 8}};
  const auto firsts = [](auto& pad) {
    std::vector<int> found(4);
    for (std::size_t index = 0; index < 4; ++index) found[index] = first_of(pad.pull_now(index));
    return found;
  };
  SECTION("only those, if its elements lie in order") {
    scratchpad pad{converted<int>(doubles, counted), tiles, 4, host{}, inline_engine{}};
    firsts(pad);
    copy(std::array{5.0}, std::span{doubles}.subspan(32, 1));
    CHECK(firsts(pad) == std::vector{0, 0, 5, 0});
    CHECK(reads == 64 + 16);
  }
  SECTION("and otherwise all") {
    scratchpad pad{converted<int>(transposed(doubles, 8), counted), tiles, 4, host{},
                   inline_engine{}};
    firsts(pad);
    copy(std::array{5.0}, std::span{doubles}.subspan(6, 1));
    CHECK(firsts(pad) == std::vector{0, 0, 0, 5});
  }
}

TEST_CASE("converted tiles of a file are pushed, and later copies follow", "[converted]") {
  const temporary_folder folder;
  const auto file = file_array<double>::create(folder.path("doubles"), 35);
  copy(rising<double>(35), file);
  const tiling<2> tiles{{5, 7}, {2, 3}};
  scratchpad pad{converted<int>(file), tiles, 2, host{}};
  for (std::size_t index = 0; index < tiles.count(); ++index) {
    auto held = pad.pull_now(index);
    for (int& value : held.map(read_write)) value += 2;
    pad.push(std::move(held));
  }
  std::vector<double> found(35);
  copy(file, found);
  CHECK(found == rising(35, 2.0));
}

TEST_CASE("a pipeline works in place only on elements in the same places", "[converted]") {
  std::vector<int> matrix = rising<int>(64);
  const tiling<2> tiles{{8, 8}, {4, 4}};
  const auto add_one = [](auto& in, auto& out) {
    host_rig::add(lend(out, overwrite), lend(in, read_only), 1);
  };
  for_each_tile(host{}, tile_input{converted<int>(matrix), tiles}, tile_output{matrix, tiles},
                add_one);
  CHECK(matrix == rising(64, 1));
  CHECK_THROWS_AS(for_each_tile(host{}, tile_input{transposed(matrix, 8), tiles},
                                tile_output{matrix, tiles}, add_one),
                  std::invalid_argument);
}

TEST_CASE("an engine may gather, but not scatter, a part of a converted element", "[converted]") {
  struct bytewise_engine {
    static void submit(transfer_for<host::driver_type>& job) {
      const auto slot = job.open_slot();
      job.complete(detail::failure_of([&] {
        for (std::size_t at = 0; at < job.bytes(); ++at) {
          const std::span piece{slot.memory + slot.offset + at, 1};
          job.is_pull() ? job.gather(at, piece) : job.scatter(at, piece);
        }
      }));
    }
  };
  std::vector<double> doubles = rising(4, 70'000.0);
  scratchpad pad{converted<int>(doubles), tiling<1>{4, 2}, 1, host{}, bytewise_engine{}};
  auto held = pad.pull_now(1);
  CHECK(first_of(held) == 70'002);
  paint(held, 0);
  CHECK_THROWS_AS(pad.push_now(std::move(held)), std::invalid_argument);
  pad.drop(std::move(held));  // NOLINT(bugprone-use-after-move): a failed push gives it back.
  CHECK(doubles == rising(4, 70'000.0));
}

}  // namespace seam::test::conversions
