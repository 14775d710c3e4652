#include "scratch/manual_engine.hpp"
#include "scratch/reference.hpp"
#include "support/testing.hpp"

#include <seam/seam.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <random>
#include <tuple>
#include <vector>

namespace for_each_tile_tests {
using namespace seam;
using namespace seam::test;
using Catch::Matchers::ContainsSubstring;
using input_tile = tile<const int, 2, host>;
using output_tile = tile<int, 2, host>;

struct arrays {
  host policy;
  tiling<2> tiles{{7, 10}, {2, 3}};
  std::vector<int> input = counting(70);
  std::vector<int> output = std::vector<int>(70, -1);

  template <class Function, class... Engine>
  std::size_t run(Function function, const pipeline_options& options = {},
                  const Engine&... engine) {
    return for_each_tile(policy, tile_input{input, tiles}, tile_output{output, tiles}, function,
                         options, engine...);
  }

  /// The tiles that hold their input plus one.
  [[nodiscard]] std::vector<std::size_t> finished() const {
    std::vector<std::size_t> found;
    for (std::size_t index = 0; index < tiles.count(); ++index) {
      const std::size_t at = tiles[index].origin()[0] * 10 + tiles[index].origin()[1];
      if (output[at] == input[at] + 1) found.push_back(index);
    }
    return found;
  }
};

void add_one(const input_tile& in, output_tile& out) {
  const auto from = in.map(read_only);
  auto to = out.map(overwrite);
  for (std::size_t at = 0; at < to.size(); ++at) to[at] = from[at] + 1;
}

TEST_CASE_METHOD(arrays, "a pipeline visits every tile with any number of slots", "[pipeline]") {
  CHECK(run(add_one, {.slots = GENERATE(0U, 1U, 2U, 99U)}) == 16);
  CHECK(output == counting(70, 1));
}

TEST_CASE_METHOD(arrays, "a pipeline keeps pulls ahead and pushes behind", "[pipeline]") {
  const manual_engine engine;
  const auto step = [&](input_tile& in, output_tile& out) {
    if (in.index() == 7) {
      CHECK(engine.pulls() == 15);
      CHECK(engine.pushes() == 7);
      CHECK(finished().empty());
    }
    add_one(in, out);
  };
  run(step, {}, engine);
  CHECK(output == counting(70, 1));
}

TEST_CASE_METHOD(arrays, "a pipeline follows an order, reports and stops", "[pipeline]") {
  const std::vector<std::size_t> order{9, 2, 9, 15, 4, 0};
  pipeline_control control;
  const auto step = [&](input_tile& in, output_tile& out) {
    CHECK(in.index() == order[control.done()]);
    add_one(in, out);
    if (in.index() == 15) control.request_stop();
  };
  CHECK(run(step, {.order = order, .control = &control}) == 4);
  CHECK(control.total() == 6);
  CHECK(finished() == std::vector<std::size_t>{2, 9, 15});
  const std::vector<std::size_t> beyond{16};
  CHECK_THROWS_AS(run(add_one, {.order = beyond}), std::out_of_range);
}

TEST_CASE_METHOD(arrays, "an exception drains the pipeline and propagates", "[pipeline]") {
  const auto step = [](input_tile& in, output_tile& out) {
    add_one(in, out);
    if (in.index() == 3) throw planted_fault{};
  };
  CHECK_THROWS_AS(run(step), planted_fault);
  CHECK(finished() == std::vector<std::size_t>{0, 1, 2});

  mishaps luck;
  luck.failure_percent = 100;
  unreliable_source<int> broken{output, luck};
  CHECK_THROWS_AS(
      for_each_tile(policy, tile_input{input, tiles}, tile_output{broken, tiles}, add_one),
      planted_fault);
}

TEST_CASE_METHOD(arrays, "an exception keeps a reduction's finished steps", "[pipeline]") {
  std::vector<int> steps(1);
  const auto count = [](input_tile& in, output_tile& sum) {
    if (in.index() == 5) throw planted_fault{};
    ++sum.map(read_write)[0];
  };
  CHECK_THROWS_AS(for_each_tile(policy, tile_input{input, tiles},
                                tile_update{steps, tiling<2>{{1, 1}, {1, 1}}}, count),
                  planted_fault);
  CHECK(steps[0] == 5);
}

TEST_CASE_METHOD(arrays, "a push that fails behind another exception is reported", "[pipeline]") {
  const reported_errors reports;
  mishaps luck;
  luck.failure_percent = 100;
  unreliable_source<int> broken{output, luck};
  const auto step = [](input_tile& in, output_tile& out) {
    if (in.index() == 1) throw std::range_error{"the function's own"};
    add_one(in, out);
  };
  CHECK_THROWS_AS(for_each_tile(policy, tile_input{input, tiles}, tile_output{broken, tiles}, step,
                                {}, manual_engine{}),
                  std::range_error);
  CHECK(reports.take().starts_with("the edits of tile 0 are lost"));
}

TEST_CASE_METHOD(arrays, "a pipeline broadcasts inputs and reduces into updates", "[pipeline]") {
  const auto weights = counting(10, 1);
  std::vector<int> row_sums(7), column_sums(10), expected_rows(7), expected_columns(10);
  const tiling<2> row{{1, 10}, {1, 3}};
  const std::tuple streams{tile_input{input, tiles}, tile_input{weights, row},
                           tile_update{row_sums, tiling<2>{{7, 1}, {2, 1}}},
                           tile_update{column_sums, row}};
  const auto step = [](input_tile& in, input_tile& weight, output_tile& across, output_tile& down) {
    const auto values = in.map(read_only), factors = weight.map(read_only);
    const auto rows = across.map(read_write), columns = down.map(read_write);
    for_each_position(in.extents(), [&](const coordinates<2>& at) {
      rows[at[0]] += in.view(values)[at] * factors[at[1]];
      columns[at[1]] += in.view(values)[at];
    });
  };
  for_each_tile(policy, streams, step, {.slots = GENERATE(0U, 1U, 3U)});
  for (std::size_t at = 0; at < 70; ++at) {
    expected_rows[at / 10] += input[at] * weights[at % 10];
    expected_columns[at % 10] += input[at];
  }
  CHECK(row_sums == expected_rows);
  CHECK(column_sums == expected_columns);
}

TEST_CASE_METHOD(arrays, "a pipeline works in place only without a halo", "[pipeline]") {
  const auto attempt = [&](const tiling<2>& in, const tiling<2>& out) {
    return for_each_tile(policy, tile_input{input, in}, tile_output{input, out}, add_one);
  };
  CHECK_THROWS_AS(attempt(tiles.with_halo({1, 0}), tiles), std::invalid_argument);
  CHECK_THROWS_AS(attempt(tiling<2>{{7, 10}, {4, 5}}, tiling<2>{{7, 10}, {5, 5}}),
                  std::invalid_argument);
  CHECK_THROWS_AS(for_each_tile(policy, tile_input{input, tiles},
                                tile_output{output, tiling<2>{{7, 10}, {7, 3}}}, add_one),
                  std::invalid_argument);
  const std::vector<std::size_t> repeats{0, 1, 0};
  CHECK_THROWS_AS(for_each_tile(policy, tile_input{input, tiles}, tile_output{input, tiles},
                                add_one, {.order = repeats}),
                  std::invalid_argument);
  CHECK(input == counting(70));
  attempt(tiles, tiles);
  CHECK(input == counting(70, 1));
}

TEST_CASE_METHOD(arrays, "a pipeline over nothing does nothing", "[pipeline]") {
  tiles = {{0, 10}, {2, 3}};
  input.clear();
  output.clear();
  CHECK(run(add_one) == 0);
}

using place = coordinates<2>;

/// Sets each element of the output to `value(in, y, x)`, where `in` is the input with its halo.
std::size_t compute(
    const tile_input<int, 2>& input, const tile_output<int, 2>& output,
    const std::function<int(strided_view<const int, 2>, std::size_t, std::size_t)>& value,
    const pipeline_options& options = {}, bool shared = false) {
  const auto step = [&](input_tile& in, output_tile& out) {
    const auto from = in.map(read_only);
    const auto to = out.map(overwrite);
    for_each_position(out.interior(), [&](const place& at) {
      out.view(to)[at] = value(in.view(from), at[0], at[1]);
    });
  };
  if (!shared) return for_each_tile(host{}, input, output, step, options);
  const std::vector<host> policies(2);
  return for_each_tile(
      std::span{policies}, input, output,
      [&](const host&, input_tile& in, output_tile& out) { step(in, out); }, options);
}

int same_cell(strided_view<const int, 2> in, std::size_t y, std::size_t x) { return in(y, x); }
place swapped(place step) { return {step[1], step[0]}; }

TEST_CASE("a pipeline bins 129 to 64", "[pipeline]") {
  const auto image = counting(129 * 129);
  std::vector<int> binned(64 * 64), expected;
  compute(
      {image, tiling<2>{{129, 129}, {32, 48}}.within({1, 0}, {128, 128})},
      {binned, tiling<2>{{64, 64}, {16, 24}}},
      [](auto in, std::size_t y, std::size_t x) {
        return in(2 * y, 2 * x) + in(2 * y + 1, 2 * x + 1);
      },
      {}, GENERATE(false, true));
  for_each_position(place{64, 64}, [&](const place& at) {
    const std::size_t corner = (1 + 2 * at[0]) * 129 + 2 * at[1];
    expected.push_back(image[corner] + image[corner + 130]);
  });
  CHECK(binned == expected);
}

TEST_CASE_METHOD(arrays, "a pipeline convolves the valid part of an array", "[pipeline]") {
  std::vector<int> valid(5 * 6), expected;
  compute({input, tiles.within({1, 2}, {5, 6}).with_halo({1, 2}, boundary::constant), -999},
          {valid, tiling<2>{{5, 6}, {2, 3}}},
          [](auto in, std::size_t y, std::size_t x) { return in(y, x) + 3 * in(y + 2, x + 4); });
  for_each_position(place{5, 6}, [&](const place& at) {
    expected.push_back(input[at[0] * 10 + at[1]] + 3 * input[at[0] * 10 + at[1] + 24]);
  });
  CHECK(valid == expected);
}

TEST_CASE_METHOD(arrays, "a pipeline transposes, with a map on either side", "[pipeline]") {
  tiles = {{7, 10}, {2, 4}};
  const tiling<2> turned{{10, 7}, {4, 2}};
  const auto across = [](auto in, std::size_t y, std::size_t x) { return in(x, y); };
  const pipeline_options options{.slots = GENERATE(0U, 1U)};
  const bool shared = GENERATE(false, true);
  if (GENERATE(false, true)) {
    compute({input, tiles}, {output, turned, swapped}, across, options, shared);
  } else {
    compute({input, tiles, 0, swapped}, {output, turned}, across, options, shared);
  }
  std::vector<int> expected;
  for_each_position(place{10, 7},
                    [&](const place& at) { expected.push_back(input[at[1] * 10 + at[0]]); });
  CHECK(output == expected);
}

TEST_CASE("random regions, maps and orders move the tiles that they name", "[pipeline]") {
  const auto input = counting(12 * 12);
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    const auto region = [&] {
      return tiling<2>{{12, 12}, {2, 3}}.within({random() % 5, random() % 4}, {8, 9});
    };
    const tiling<2> from = region(), to = region();
    std::array<std::size_t, 12> read{}, written{};
    std::vector<std::size_t> order(1 + random() % 20);
    for (std::size_t i = 0; i < 12; ++i) read[i] = random() % 12, written[i] = i;
    std::ranges::shuffle(written, random);
    for (std::size_t& each : order) each = random() % 12;
    std::vector<int> output(input.size(), -1), expected = output;
    compute({input, from, [&](place step) { return read[step[0] * 3 + step[1]]; }},
            {output, to, [&](place step) { return written[step[0] * 3 + step[1]]; }}, same_cell,
            {.slots = random() % 4, .order = order});
    for (const std::size_t step : order) {
      const place source = from[read[step]].origin(), target = to[written[step]].origin();
      for_each_position(place{2, 3}, [&](const place& at) {
        expected[(target[0] + at[0]) * 12 + target[1] + at[1]] =
            input[(source[0] + at[0]) * 12 + source[1] + at[1]];
      });
    }
    REQUIRE(output == expected);
  }
}

TEST_CASE_METHOD(arrays, "a bad map or region is refused before any step", "[pipeline]") {
  const auto fold = [](place step) { return place{step[0], step[1] % 3}; };
  const auto shift = [](place step) { return place{step[0] + 1, step[1]}; };
  CHECK_THROWS_WITH(compute({input, tiles}, tile_output{output, tiles, fold}, same_cell),
                    ContainsSubstring("tile 0 twice, at steps {0, 0} and {0, 3}"));
  CHECK_THROWS_AS(compute(tile_input{input, tiles, shift}, {output, tiles}, same_cell),
                  std::out_of_range);
  CHECK_THROWS_WITH(compute({input, tiles}, {output, tiles, shift}, same_cell, {}, true),
                    ContainsSubstring("at step {3, 0}"));
  CHECK_THROWS_WITH(compute({input, {{7, 10}, {7, 5}}}, {output, {{7, 10}, {4, 10}}}, same_cell),
                    ContainsSubstring("{1, 2}") && ContainsSubstring("{2, 1}"));
  CHECK(output == std::vector<int>(70, -1));

  // In place, each step must write the tile that it read.
  const auto plus_one = [](auto in, std::size_t y, std::size_t x) { return in(y, x) + 1; };
  const auto top = tiles.within({0, 0}, {4, 10});
  CHECK_THROWS_AS(compute({input, tiles}, {input, tiles, swapped}, plus_one),
                  std::invalid_argument);
  CHECK_THROWS_AS(compute({input, top}, {input, tiles.within({1, 0}, {4, 10})}, plus_one),
                  std::invalid_argument);
  CHECK(input == counting(70));
  compute({input, tiles, swapped}, {input, tiles, swapped}, plus_one);
  CHECK(input == counting(70, 1));
  compute({input, top}, {input, top}, plus_one);
  CHECK((input[39] == 41 && input[40] == 41));
}

TEST_CASE_METHOD(arrays, "a pad over a region hears of writes to the halo around it",
                 "[pipeline]") {
  const bool wraps = GENERATE(false, true);
  input = counting(400);
  // The halo of the last tile ends in row 39, or wraps round to row 1.
  tiles = tiling<2>{{40, 10}, {1, 10}}.within({10, 0}, {wraps ? 30 : 28, 10});
  scratchpad pad{input, tiles.with_halo({2, 0}, wraps ? boundary::wrap : boundary::clamp), 2,
                 policy};
  CHECK(pad.pull_now(tiles.count() - 1).map(read_only).back() == (wraps ? 19 : 399));
  seam::copy(std::vector{-5}, std::span{input}.subspan(wraps ? 19 : 399, 1));
  CHECK(pad.pull_now(tiles.count() - 1).map(read_only).back() == -5);
}

/// Six chunks of zeros, some of them cut short by the array's edge.
struct zero_store {
  using element_type = int;
  [[nodiscard]] place extents() const { return {6, 10}; }
  [[nodiscard]] place chunk_extents() const { return {4, 4}; }
  void read_chunk(const place& /*index*/, std::span<int> whole) const {
    std::ranges::fill(whole, 0);
  }
};

TEST_CASE("steps that share a chunk come together, and repeated decodes are reported",
          "[pipeline]") {
  zero_store store;
  std::vector<std::size_t> visited;
  pipeline_report report;
  const auto visit = [&](std::optional<std::span<const std::size_t>> order) {
    chunked_array chunks{store, {.cache_bytes = 1}};  // It holds one chunk.
    for_each_tile(host{}, tile_input{chunks, tiling<2>{{6, 10}, {2, 2}}},
                  [&](input_tile& in) { visited.push_back(in.index()); },
                  {.slots = 1, .order = order, .report = &report});
  };
  visit(std::nullopt);
  CHECK(visited == std::vector<std::size_t>{0, 1, 5, 6, 2, 3, 7, 8, 4, 9, 10, 11, 12, 13, 14});
  CHECK(report.chunks_decoded_again == 0);
  visit(std::vector<std::size_t>{0, 2, 5, 7});
  CHECK(report.chunks_decoded_again == 2);
  CHECK_THAT(to_string(report), ContainsSubstring("decoded again 2 times"));
}

TEST_CASE_METHOD(arrays, "one array needs no tuple, and a report names too few slots",
                 "[pipeline]") {
  pipeline_report report;
  CHECK(for_each_tile(
            policy, tile_update{input, tiles}, [](output_tile& each) { paint(each, 3); },
            {.slots = 2, .report = &report}, thread_engine{3}) == 16);
  CHECK(input == std::vector<int>(70, 3));
  report.on_copies = report.seconds() + 1;
  CHECK_THAT(to_string(report), ContainsSubstring("raise slots"));
  report.slot_count = 3;
  CHECK_THAT(to_string(report), !ContainsSubstring("slots"));
}

}  // namespace for_each_tile_tests
