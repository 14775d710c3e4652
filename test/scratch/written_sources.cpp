// A pad and the other users of its source.
#include "scratch/written_sources.hpp"

#include <algorithm>
#include <array>
#include <random>
#include <thread>
#include <utility>

#include "scratch/manual_engine.hpp"

namespace seam::test::written_sources {

TEST_CASE("a pad follows seam's writes to its source", "[scratchpad]") {
  follows_writes_to_a_buffer(host{});
  follows_writes_to_a_vector(host{});
  follows_writes_to_a_buffer(pool{host{}});
  follows_writes_to_a_buffer(checked{host{}});
  follows_writes_to_a_vector(checked{host{}});
}

TEST_CASE("a pad follows writes through another name for its source", "[scratchpad]") {
  vector<int, host> array(20, 1, host{});
  scratchpad pad{array, tiling<1>{20, 10}, 2, host{}};
  CHECK(front_of(pad, 1) == 1);
  {
    const auto loan = lend(array, read_write);
    CHECK(front_of(pad, 1) == 1);
    seam::fill(loan, 2);
    CHECK(front_of(pad, 1) == 2);
  }
  std::vector<int> plain(20, 1);
  auto wrapped = buffer<int, host>::wrap(plain.data(), plain.size(), host{});
  scratchpad of_plain{plain, tiling<1>{20, 10}, 2, host{}};
  scratchpad of_wrapped{wrapped, tiling<1>{20, 10}, 2, host{}};
  CHECK(front_of(of_plain, 1) == 1);
  seam::fill(wrapped, 3);
  CHECK(front_of(of_plain, 1) + front_of(of_wrapped, 1) == 6);
  seam::copy(std::vector<int>(20, 4), plain);
  CHECK(front_of(of_wrapped, 1) == 4);
}

TEST_CASE("a write costs a pad only the tiles that it touches", "[scratchpad]") {
  buffer source{from_range, counting(100), host{}};
  const manual_engine engine;
  scratchpad pad{source, tiling<1>{100, 10}.with_halo(1), 10, host{}, engine};
  const auto pulls_to_see_all = [&] {
    const std::size_t before = engine.pulls();
    for (std::size_t index = 0; index < 10; ++index) front_of(pad, index);
    return engine.pulls() - before;
  };
  CHECK(pulls_to_see_all() == 10);
  CHECK(contents(source) == counting(100));
  CHECK(pulls_to_see_all() == 0);
  seam::fill(source.slice(45, 1), -1);
  CHECK(pulls_to_see_all() == 1);
  seam::fill(source.slice(49, 1), -1);
  CHECK(pulls_to_see_all() == 2);
  CHECK(front_of(pad, 5) == -1);
  push_painted(pad, 8, -2);
  CHECK(pulls_to_see_all() == 3);
}

TEST_CASE("a push costs another pad only the tiles that it touches", "[scratchpad]") {
  std::vector<int> array(8 * 10);
  const strided_view<int, 2> padded{array.data(), {8, 8}, 10 * sizeof(int)};
  const tiling<2> tiles{{8, 8}, {4, 4}};
  const manual_engine engine;
  scratchpad reader{padded, tiles, 4, host{}, engine};
  scratchpad writer{padded, tiles, 1, host{}, manual_engine{}};
  for (std::size_t index = 0; index < 4; ++index) front_of(reader, index);
  push_painted(writer, 1, 7);
  for (std::size_t index = 0; index < 4; ++index) {
    CHECK(front_of(reader, index) == (index == 1 ? 7 : 0));
  }
  CHECK(engine.pulls() == 5);

  std::vector<int> elsewhere(64, 8);
  scratchpad stranger{elsewhere, tiles, 1, host{}};
  stranger.push(stranger.pull_now(0), tiled_array{padded, tiles}, {4, 4}).get();
  CHECK(front_of(reader, 3) == 8);
}

TEST_CASE("other calls follow a pad's copies in flight", "[scratchpad]") {
  buffer source{from_range, counting(40), host{}};
  manual_engine engine;
  scratchpad pad{source, tiling<1>{40, 10}, 4, host{}, engine};

  auto earlier = pad.pull(1);
  auto unrelated = pad.pull(3);
  seam::fill(source.slice(0, 20), -1);
  CHECK_FALSE(unrelated.ready());
  CHECK(front_of(pad, 1) == -1);
  CHECK(earlier.get().map(read_only).front() == 10);

  push_painted(pad, 0, 5);
  CHECK_FALSE(source.try_map(read_only));
  CHECK(source.map(read_only).front() == 5);

  push_painted(pad, 0, 6);
  std::vector<int> saved(40);
  copy_async(source, saved).wait();
  CHECK(saved.front() == 6);

  push_painted(pad, 0, 7);
  seam::fill(source, 8);
  engine.run_all();
  CHECK(contents(source) == std::vector(40, 8));
}

TEST_CASE("a tile of a buffer that is held for writing is refused", "[scratchpad]") {
  buffer source{from_range, counting(40), host{}};
  scratchpad pad{source, tiling<1>{40, 10}, 4, host{}};
  front_of(pad, 0);
  const auto loan = lend(source, read_write);
  CHECK_THROWS_AS(pad.pull_now(0), coherence_error);
}

TEST_CASE("a pad follows a source that is swapped or replaced", "[scratchpad]") {
  buffer source{from_range, counting(40), host{}};
  buffer next{from_range, counting(40, 100), host{}};
  scratchpad pad{source, tiling<1>{40, 10}, 4, host{}};
  CHECK(front_of(pad, 0) == 0);
  std::swap(source, next);
  CHECK(front_of(pad, 0) == 100);
  seam::fill(source, 1);
  CHECK(front_of(pad, 0) == 1);
  pad.set_source({next, pad.tiles()});
  CHECK(front_of(pad, 0) == 0);
  seam::fill(next, 2);
  CHECK(front_of(pad, 0) == 2);
}

TEST_CASE("a pad follows pulls into a buffer of slots that is its source", "[scratchpad]") {
  const std::vector<int> array = counting(40);
  buffer slot{from_range, std::vector(10, -1), host{}};
  scratchpad outer{tiled_array{array, tiling<1>{40, 10}}, slot};
  scratchpad inner{slot, tiling<1>{10, 5}, 2, host{}};
  CHECK(front_of(inner, 1) == -1);
  CHECK(front_of(outer, 2) == 20);
  CHECK(front_of(inner, 1) == 25);
}

TEST_CASE("pads of one box_source follow each other", "[scratchpad]") {
  std::vector<int> array(40);
  mishaps none;
  const unreliable_source<int> source{array, none};
  scratchpad reader{source, tiling<1>{40, 10}, 4, host{}};
  scratchpad writer{source, tiling<1>{40, 4}, 1, host{}};
  CHECK(front_of(reader, 1) == 0);
  push_painted(writer, 2, 3);
  CHECK(front_of(reader, 1) == 3);
}

TEST_CASE("a pad sees random writes through any halo", "[scratchpad]") {
  const coordinates<3> extents{5, 6, 7};
  std::mt19937 random{1};
  for (const boundary rule : {boundary::clamp, boundary::wrap, boundary::mirror}) {
    std::vector<int> array = counting(5 * 6 * 7);
    const auto tiles = tiling<3>{extents, {2, 2, 3}}.with_halo({1, 3, 1}, rule);
    scratchpad pad{array, tiles, tiles.count(), host{}, inline_engine{}};
    scratchpad writer{array, tiling<3>{extents, {1, 2, 2}}, 1, host{}, manual_engine{}};
    for (int round = 1; round <= 40; ++round) {
      if (round % 2 == 0) {
        push_painted(writer, random() % writer.tiles().count(), -round);
      } else {
        const buffer values{from_range, std::vector(3, -round), host{}};
        seam::copy(values, std::span{array}.subspan(random() % (array.size() - 2), 3));
      }
      scratchpad fresh{array, tiles, 1, host{}, inline_engine{}};
      for (std::size_t index = 0; index < tiles.count(); ++index) {
        const auto kept = pad.pull_now(index);
        const auto wanted = fresh.pull_now(index);
        REQUIRE(std::ranges::equal(kept.map(read_only), wanted.map(read_only)));
      }
    }
  }
}

TEST_CASE("pads come and go while other threads write their array", "[scratchpad]") {
  std::vector<int> array(40);
  std::array<int, 4> wrong{};
  std::vector<std::thread> threads;
  threads.reserve(wrong.size());
  for (std::size_t own = 0; own < 4; ++own) {
    threads.emplace_back([&, own] {
      buffer<int, host> values{10, host{}};
      for (int round = 1; round <= 200; ++round) {
        scratchpad pad{array, tiling<1>{40, 10}, 2, host{}, inline_engine{}};
        push_painted(pad, own, -round);
        if (front_of(pad, own) != -round) ++wrong[own];
        seam::fill(values, round);
        seam::copy(values, std::span{array}.subspan(10 * own, 10));
        if (front_of(pad, own) != round) ++wrong[own];
      }
    });
  }
  for (std::thread& each : threads) each.join();
  CHECK(wrong == std::array<int, 4>{});
}

}  // namespace seam::test::written_sources
