#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <future>
#include <latch>
#include <stdexcept>
#include <thread>

#include "arrays/stores.hpp"
#include "support/testing.hpp"

namespace seam::test::chunk_stores {

using Catch::Matchers::ContainsSubstring;
using store = counting_store<int>;

constexpr coordinates<3> extents{10, 9, 13};
constexpr coordinates<3> chunk{4, 4, 5};
constexpr std::size_t chunk_count = 27;
constexpr std::size_t chunk_bytes = 80 * sizeof(int);

/// Computes its elements, and so can be of any size.
struct read_only_store {
  using element_type = int;
  [[nodiscard]] coordinates<3> extents() const { return array; }
  [[nodiscard]] static coordinates<3> chunk_extents() { return {32, 64, 64}; }
  static void read_chunk(const coordinates<3>& /*index*/, std::span<int> whole) {
    std::memset(whole.data(), 0, whole.size_bytes());
  }
  coordinates<3> array;
};
static_assert(std::is_const_v<chunked_array<const read_only_store>::element_type>);
static_assert(!detail::indexable<array_box<int>>);

/// Writes `value` to one element.
template <class Array>
void poke(const Array& array, const coordinates<3>& at, int value) {
  copy(std::vector{value}, array.slice(box<3>{array.extents(), at, {1, 1, 1}}));
}

void fail_at(store& target, const coordinates<3>& bad, bool writing) {
  target.before = [=](const coordinates<3>& index, bool writes) {
    if (index == bad && writes == writing) throw std::range_error{"bad disk"};
  };
}

TEST_CASE("a pass with halos reads and writes each chunk once") {
  store from{extents, chunk};
  from.values = numbered(from.values.size());
  store to{extents, {3, 9, 2}};
  const chunked_array input{from};
  const chunked_array output{to};
  const tiling<3> tiles{extents, {3, 5, 4}};
  copy_tiles(host{}, {input, tiles.with_halo({2, 2, 2}, boundary::reflect)}, {output, tiles});
  CHECK(to.values == from.values);  // No flush is needed for complete chunks.
  CHECK(each_once(from.reads, chunk_count));
  CHECK(each_once(to.writes, 28));
  CHECK((to.reads.empty() && from.writes.empty()));
  CHECK_THROWS_AS(copy_tiles(host{}, {input, tiles.with_halo({1, 0, 0})}, {input, tiles}),
                  std::invalid_argument);
}

TEST_CASE("the default cache suits the tiles, and does not grow with the volume") {
  const auto pass = [](std::size_t planes, std::size_t cache_bytes) {
    const read_only_store volume{{planes, 384, 384}};
    const chunked_array array{volume, {.cache_bytes = cache_bytes}};
    const auto tiles = tiling<3>{volume.array, {32, 128, 384}}.with_halo({2, 2, 0});
    pipeline_report report;
    for_each_tile(host{}, tile_input{array, tiles}, [](auto& /*tile*/) {}, {.report = &report});
    CHECK(report.chunks_decoded_again == array.stats().repeated_reads);
    return array.stats();
  };
  const chunk_statistics shallow = pass(128, 0);
  const chunk_statistics deep = pass(256, 0);
  CHECK(deep.reads == 8 * 36);
  CHECK(deep.cache_bytes == shallow.cache_bytes);
  const chunk_statistics tight = pass(64, 8 << 20);
  CHECK(tight.repeated_reads == tight.reads - 2 * 36);
  CHECK(tight.repeated_reads > 0);
  CHECK(tight.peak_bytes == 8 << 20);
}

TEST_CASE("threads that want the same chunks share the decoding") {
  store from{{1, 1, 8}, {1, 1, 2}};
  from.values = numbered(8);
  std::latch all_decoding{4};  // It opens only if four calls of the store run at once.
  from.before = [&](const coordinates<3>&, bool) { all_decoding.arrive_and_wait(); };
  const chunked_array array{from};
  std::vector<std::vector<int>> results(4, std::vector<int>(8));
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (auto& each : results) threads.emplace_back([&] { copy(array, each); });
  }
  CHECK(results == std::vector(4, from.values));
  CHECK(each_once(from.reads, 4));
}

TEST_CASE("a reader decodes what another still lacks, and does not meet its failure") {
  store from{{1, 1, 10}, {1, 1, 2}};
  from.values = numbered(10);
  std::latch held_up{1}, helped{1};
  from.before = [&](const coordinates<3>& index, bool) {
    if (index[2] == 3) throw std::runtime_error{"damaged"};
    if (index[2] != 0) return;
    held_up.count_down();
    helped.wait();
  };
  const chunked_array array{from};
  std::vector<int> front(8), back(2);
  auto slow = std::async(std::launch::async, [&] {
    copy(array.slice(box<3>{array.extents(), {0, 0, 0}, {1, 1, 8}}), front);
  });
  held_up.wait();
  CHECK_NOTHROW(copy(array.slice(box<3>{array.extents(), {0, 0, 8}, {1, 1, 2}}), back));
  CHECK(array.stats().reads == 3);
  helped.count_down();
  CHECK_THROWS_WITH(slow.get(), ContainsSubstring("{0, 0, 3}: damaged"));
  CHECK(back == std::vector{9, 10});
  CHECK(each_once(from.reads, 4));
}

TEST_CASE("a chunk that is written in part is read first, and written at the end") {
  store target{extents, chunk};
  auto expected = target.values = numbered(target.values.size());
  expected[0] = expected[1] = -1;
  {
    chunked_array first{target};
    poke(first, {0, 0, 0}, -1);
    const chunked_array array{std::move(first)};
    const auto pending = copy_async(std::vector{-1}, indexed(array, std::vector{1}));
    CHECK(target.writes.empty());
    SECTION("by flush") {
      array.flush();
      CHECK(target.values == expected);
    }
    SECTION("by the destructor") {}
  }
  CHECK(target.values == expected);
  CHECK((each_once(target.reads, 1) && each_once(target.writes, 1)));
}

TEST_CASE("invalidate shows what others wrote, and an ended array is not called") {
  store target{extents, chunk};
  std::vector<double> one(1);
  std::optional<converted_view<double>> view;
  {
    const chunked_array array{target};
    view = converted<double>(array.slice(box<1>{array.size(), 0, 1}));
    copy(*view, one);
    target.values[0] = 7;
    array.invalidate();
    copy(*view, one);
    CHECK(one[0] == 7);
  }
  CHECK_THROWS_WITH(copy(*view, one), ContainsSubstring("has ended"));
}

TEST_CASE("a failure names its chunk and loses nothing") {
  store target{extents, chunk};
  const auto values = numbered(target.values.size());
  std::vector<int> back(values.size());
  const auto named = ContainsSubstring("chunk {1, 2, 0}: bad disk");
  SECTION("of a read") {
    target.values = values;
    const chunked_array array{target};
    fail_at(target, {1, 2, 0}, false);
    CHECK_THROWS_WITH(copy(array, back), named);
    poke(array, {4, 8, 0}, -1);
    CHECK_THROWS_WITH(array.flush(), named);
    target.before = nullptr;
    array.flush();
    CHECK(target.values[(4 * 9 + 8) * 13] == -1);
    CHECK(target.values[(4 * 9 + 8) * 13 + 1] == values[(4 * 9 + 8) * 13 + 1]);
  }
  SECTION("of a write") {
    const chunked_array array{target};
    fail_at(target, {1, 2, 0}, true);
    CHECK_THROWS_WITH(copy(values, array), named);
    CHECK_THROWS_WITH(array.flush(), named);
    copy(array, back);
    CHECK(back == values);
    target.before = nullptr;
    array.flush();
    CHECK(target.values == values);
    CHECK(each_once(target.writes, chunk_count));
  }
  SECTION("of an eviction") {
    const chunked_array array{target, {.cache_bytes = 1}};
    fail_at(target, {1, 2, 0}, true);
    poke(array, {4, 8, 0}, -1);
    CHECK_THROWS_WITH(poke(array, {0, 0, 0}, -2), named);
    target.before = nullptr;
    poke(array, {0, 0, 0}, -2);
    CHECK(target.values[(4 * 9 + 8) * 13] == -1);
  }
  SECTION("in the destructor") {
    const reported_errors reported;
    fail_at(target, {1, 2, 0}, true);
    poke(chunked_array{target}, {4, 8, 0}, -1);
    CHECK_THAT(reported_errors::take(), named);
  }
}

TEST_CASE("a store without read_chunk never loses a part of a chunk") {
  write_only_store target{extents, chunk};
  target.values.assign(target.values.size(), 9);
  const chunked_array array{target, {.cache_bytes = 2 * chunk_bytes}};
  std::vector<int> all(array.size());
  CHECK_THROWS_WITH(copy(array, all), ContainsSubstring("no read_chunk"));
  poke(array, {0, 0, 0}, 1);
  poke(array, {0, 0, 5}, 2);
  CHECK_THROWS_WITH(poke(array, {0, 0, 10}, 3), ContainsSubstring("raise cache_bytes"));
  CHECK_THROWS_WITH(array.flush(), ContainsSubstring("a part of chunk {0, 0, 0}"));
  CHECK(target.writes.empty());
  copy(std::vector<int>(60, 5), array.slice(box<3>{extents, {1, 0, 0}, {3, 4, 5}}));
  copy(std::vector<int>(15, 5), array.slice(box<3>{extents, {0, 1, 0}, {1, 3, 5}}));
  copy(std::vector<int>(4, 5), array.slice(box<3>{extents, {0, 0, 1}, {1, 1, 4}}));
  CHECK(elements_of(target.values, {extents, {0, 0, 0}, {1, 1, 2}}) == std::vector{1, 5});
  CHECK_THROWS_WITH(array.invalidate(), ContainsSubstring("a part of chunk {0, 0, 1}"));
  array.discard();
  array.flush();
  CHECK(target.values[5] == 9);
  copy(numbered(all.size()), array);
  CHECK(target.values == numbered(all.size()));
}

TEST_CASE("the destructor stores no incomplete chunk of a store without read_chunk") {
  write_only_store target{extents, chunk};
  const reported_errors reported;
  poke(chunked_array{target}, {4, 8, 0}, -1);
  CHECK_THAT(reported_errors::take(), ContainsSubstring("chunk {1, 2, 0} are lost"));
  const auto interrupted = [&] {
    const chunked_array array{target};
    poke(array, {0, 0, 0}, -1);
    throw std::range_error{"stop"};
  };
  CHECK_THROWS_AS(interrupted(), std::range_error);
  CHECK(reported_errors::take().empty());
  CHECK(target.writes.empty());
}

TEST_CASE("discard drops a write that keeps failing") {
  store target{extents, chunk};
  const chunked_array array{target};
  fail_at(target, {0, 0, 0}, true);
  poke(array, {0, 0, 0}, -1);
  CHECK_THROWS_AS(array.flush(), error);
  array.discard();
  array.flush();
  std::vector<int> all(array.size());
  copy(array, all);
  CHECK(all[0] == 0);
}

TEST_CASE("only the written elements go over those of the store") {
  store target{extents, chunk};
  const chunked_array array{target};
  std::vector<int> all(array.size());
  copy(array, all);
  poke(array, {0, 0, 0}, 1);
  array.flush();
  poke(array, {0, 0, 1}, 2);
  target.values[0] = target.values[2] = -1;
  array.invalidate();
  CHECK(elements_of(target.values, {extents, {0, 0, 0}, {1, 1, 3}}) == std::vector{-1, 2, -1});
  CHECK(array.stats().repeated_reads == 0);
}

TEST_CASE("whole chunks are written once and never read, however small the cache") {
  const auto check = [](auto&& target) {
    const auto values = numbered(target.values.size());
    const tiling<3> tiles{target.array, {4, 256, 256}};
    const chunked_array array{target, {.cache_bytes = 1}};
    copy(converted<int>(values), array);
    CHECK(each_once(target.writes, 8));
    target.writes.clear();
    copy_async(converted<int>(values), array).wait();
    CHECK(each_once(target.writes, 8));
    target.writes.clear();
    copy_tiles(host{}, {values, tiles}, {array, tiles});
    CHECK(each_once(target.writes, 8));
    CHECK((target.reads.empty() && target.values == values));
  };
  // A converted copy of this size arrives in several pieces.
  check(store{{4, 250, 500}, {4, 128, 128}});
  check(write_only_store{{4, 250, 500}, {4, 128, 128}});
}

TEST_CASE("a box or a converted array with other extents is refused") {
  store target{extents, chunk};
  const chunked_array array{target};
  const coordinates<3> swapped{9, 10, 13};
  const auto named = ContainsSubstring("extents are {10, 9, 13}");
  CHECK_THROWS_WITH(array.slice(box<3>{swapped, {0, 0, 0}, {1, 1, 1}}), named);
  const auto view = converted<int>(converted<double>(array));
  CHECK_THROWS_WITH(tiled_array(view, tiling<3>{swapped, chunk}), named);
  CHECK_THROWS_WITH(tiled_array(view, tiling<2>{{90, 13}, {1, 13}}), named);
  CHECK_NOTHROW(tiled_array(view, tiling<3>{extents, chunk}));
}

TEST_CASE("a store's geometry is checked") {
  store flat{extents, {1, 0, 1}};
  CHECK_THROWS_AS(chunked_array{flat}, std::invalid_argument);
  store empty{{3, 0, 2}, chunk};
  std::vector<int> none;
  copy(chunked_array{empty}, none);
  CHECK(empty.reads.empty());
}

}  // namespace seam::test::chunk_stores
