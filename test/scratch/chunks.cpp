// for_each_chunk on real pipes, and with readers and writers that misbehave.
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <future>
#include <optional>
#include <thread>

#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/testing.hpp"

namespace seam::test::chunks {

using Catch::Matchers::ContainsSubstring;

struct pipe_ends {
  explicit pipe_ends(int flags = 0) { REQUIRE(::pipe2(ends, flags) == 0); }
  pipe_ends(const pipe_ends&) = delete;
  pipe_ends& operator=(const pipe_ends&) = delete;
  ~pipe_ends() {
    ::close(ends[0]);
    close_input();
  }
  void close_input() {
    if (ends[1] >= 0) ::close(std::exchange(ends[1], -1));
  }
  int ends[2]{};
};

constexpr auto pass_on = [](auto& in, auto& out) {
  std::ranges::copy(in.map(read_only), out.map(overwrite).begin());
  out.keep(in.size());
};

struct collector {
  std::vector<int> values;
  void operator()(std::span<const int> from) {
    values.insert(values.end(), from.begin(), from.end());
  }
};

struct endless {
  std::atomic<int> next{0};
  std::size_t operator()(std::span<int> into) {
    into[0] = next++;
    return 1;
  }
};

/// Notes the room that it is given, and ends the input.
template <bool Early>
struct measuring {
  static constexpr bool returns_early = Early;
  std::size_t room = 0;
  std::size_t operator()(std::span<int> into) {
    room = into.size();
    return 0;
  }
};

TEST_CASE("split elements and signals are ordinary, and a cut element comes last") {
  struct sigaction interrupting{};
  struct sigaction before{};
  interrupting.sa_handler = [](int) {};
  ::sigaction(SIGUSR1, &interrupting, &before);
  for (const int flags : {0, O_NONBLOCK}) {
    pipe_ends input{flags};
    const std::vector<int> values = counting(51);
    std::atomic<pthread_t> reader{};
    read_from from_pipe{input.ends[0]};
    const auto read = [&](std::span<int> into) {
      return reader = ::pthread_self(), from_pipe(into);
    };
    const std::jthread sender{[&] {
      const auto bytes = std::as_bytes(std::span{values}).first(50 * sizeof(int) + 1);
      for (std::size_t at = 0; at < bytes.size(); at += 3) {
        write_to{input.ends[1]}(bytes.subspan(at, 3));
        std::this_thread::sleep_for(std::chrono::microseconds{200});
        if (reader != pthread_t{}) ::pthread_kill(reader, SIGUSR1);
      }
      input.close_input();
    }};
    collector got;
    CHECK_THROWS_WITH(for_each_chunk(host{}, chunk_input<int>(read, {.size = 8}),
                                     chunk_output<int>(got, {.size = 8}), pass_on),
                      ContainsSubstring("inside an element of 4 bytes, after 201"));
    CHECK(got.values == counting(50));
  }
  ::sigaction(SIGUSR1, &before, nullptr);
}

TEST_CASE("a chunk is written while the input is idle, and a stop ends the wait for more") {
  pipe_ends input;
  pipe_ends output{O_NONBLOCK};
  pipeline_control control;
  constexpr std::size_t size = 50'000;  // More than a pipe holds.
  auto run = std::async(std::launch::async, [&] {
    return for_each_chunk(host{}, chunk_input<int>(read_from(input.ends[0]), {.size = size}),
                          chunk_output<int>(write_to(output.ends[1]), {.size = size}), pass_on,
                          {.control = &control});
  });
  const std::vector<int> values = counting(size + 1);
  write_to{input.ends[1]}(std::span{values});
  std::vector<int> got(size);
  read_from result{output.ends[0]};
  for (std::span rest{got}; !rest.empty();) rest = rest.subspan(result(rest));
  control.request_stop();
  CHECK(run.get() == size);
  CHECK(bool{got == counting(size)});
  CHECK(control.done() == 1);
}

TEST_CASE("chunks that come together are written without waiting for their group or an element") {
  pipe_ends input;
  pipe_ends output;
  auto run = std::async(std::launch::async, [&] {
    return for_each_chunk(host{}, chunk_input<int>(read_from(input.ends[0]), {.size = 64}),
                          chunk_output<int>(write_to(output.ends[1]), {.size = 64}), pass_on);
  });
  const std::vector<int> values = counting(200);
  const auto bytes = std::as_bytes(std::span{values});
  std::vector<int> got(200);
  read_from result{output.ends[0]};
  const auto receive = [&](std::span<int> rest) {
    while (!rest.empty()) rest = rest.subspan(result(rest));
  };
  write_to{input.ends[1]}(bytes.first(150 * sizeof(int) + 1));
  receive(std::span{got}.first(128));
  write_to{input.ends[1]}(bytes.subspan(150 * sizeof(int) + 1));
  input.close_input();
  receive(std::span{got}.subspan(128));
  CHECK(run.get() == 200);
  CHECK(got == values);
}

TEST_CASE("only a reader that returns early is given room for several chunks") {
  const auto room_for = [](auto read, std::size_t size, std::size_t slots = 0) {
    for_each_chunk(host{}, chunk_input<int>(read, {.size = size}), [](auto&) {}, {.slots = slots});
    return read.room;
  };
  CHECK(room_for(measuring<false>{}, 64) == 64);
  CHECK(room_for(measuring<true>{}, 64) == 32 * 64);
  CHECK(room_for(measuring<true>{}, 64, 4) == 64);
  CHECK(room_for(measuring<true>{}, 65) == 65);
}

TEST_CASE("in a group, the chunks before a refused count are written") {
  pipe_ends input;
  const std::vector<int> values = counting(640);
  write_to{input.ends[1]}(std::span{values});
  input.close_input();
  const buffer counts{from_range, std::vector{64, 65}, host{}};
  collector got;
  const auto step = [&](auto& in, auto& out) {
    pass_on(in, out);
    if (in.position() == 128) out.keep(counts.slice(0, 1));
    if (in.position() == 320) out.keep(counts.slice(1, 1));
  };
  CHECK_THROWS_AS(for_each_chunk(host{}, chunk_input<int>(read_from(input.ends[0]), {.size = 64}),
                                 chunk_output<int>(got, {.size = 64}), step),
                  std::out_of_range);
  CHECK(got.values == counting(320));
}

TEST_CASE("an element that a stop splits is whole in the next read") {
  pipe_ends input;
  const std::vector<int> values{0x11223344, 0x55667788};
  const auto bytes = std::as_bytes(std::span{values});
  read_from read{input.ends[0]};
  std::vector<int> got(2);
  write_to{input.ends[1]}(bytes.first(2));
  pipeline_control control;
  const std::jthread stopper{[&] {
    while (detail::becomes_ready(input.ends[0], false, 0)) std::this_thread::yield();
    control.request_stop();
  }};
  CHECK(read(std::span{got}, control) == 0);
  write_to{input.ends[1]}(bytes.subspan(2));
  for (std::span rest{got}; !rest.empty();) rest = rest.subspan(read(rest));
  CHECK(got == values);
}

TEST_CASE("a slow writer holds back the reader, and its failure ends the run") {
  endless read;
  int furthest = 0;
  const auto write = [&](std::span<const int> from) {
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
    furthest = std::max(furthest, read.next - from[0]);
    if (from[0] == 100) throw std::range_error{""};
  };
  CHECK_THROWS_AS(for_each_chunk(host{}, chunk_input<int>(read, {.size = 5}),
                                 chunk_output<int>(write, {.size = 5}), pass_on, {.slots = 3}),
                  std::range_error);
  CHECK(furthest <= 2 * 3 * 5);
}

TEST_CASE("the steps before a failure are written, and no stale element is") {
  endless read;
  collector got;
  const auto step = [](auto& in, auto& out) {
    if (in.position() == 14) throw std::range_error{""};
    if (in.position() < 4) std::ranges::copy(counting(2, 7), out.map(overwrite).begin());
    if (in.position() == 6) out.keep(1);
    if (in.position() == 8) out.map(overwrite)[0] = 1;
    if (in.position() == 10) lend(out, overwrite).view()[1] = 2;
    if (in.position() == 12) ++out.map(read_write)[1];
  };
  CHECK_THROWS_AS(for_each_chunk(host{}, chunk_input<int>(read, {.size = 2}),
                                 chunk_output<int>(got, {.size = 2}), step, {.slots = 2}),
                  std::range_error);
  CHECK(got.values == std::vector{7, 8, 7, 8, 0, 1, 0, 0, 2, 0, 1});
}

TEST_CASE("a short last chunk gives the results that are plain, or is refused") {
  collector got;
  // Each result is the first new element. The input ends with 2 of a chunk's 4.
  const auto run = [&](std::size_t results, std::size_t history, int total = 6) {
    got.values.clear();
    int next = 0;
    const auto read = [&](std::span<int> into) {
      return next == total ? 0 : (into[0] = ++next, 1);
    };
    for_each_chunk(host{}, chunk_input<int>(read, {.size = 4, .history = history}),
                   chunk_output<int>(got, {.size = results}), [](auto& in, auto& out) {
                     seam::fill(lend(out, overwrite), in.map(read_only)[in.history()]);
                   });
    return got.values;
  };
  for (const std::size_t history : {0U, 3U}) {
    CHECK(run(4, history) == std::vector{1, 1, 1, 1, 5, 5});
    CHECK(run(1, history) == std::vector{1, 5});
    CHECK(run(2, history, 8) == std::vector{1, 1, 5, 5});
    for (const std::size_t results : {2U, 7U, 8U}) {
      CHECK_THROWS_WITH(run(results, history), ContainsSubstring("call out.keep"));
      CHECK(got.values == std::vector(results, 1));
    }
  }
}

TEST_CASE("a guard that outlives its step is refused") {
  endless read;
  collector got;
  std::optional<mapped_span<int>> kept;
  const auto step = [&](auto& in, auto& out) {
    if (in.position() == 0) kept.emplace(out.map(overwrite));
  };
  CHECK_THROWS_AS(for_each_chunk(host{}, chunk_input<int>(read, {.size = 2}),
                                 chunk_output<int>(got, {.size = 2}), step),
                  coherence_error);
  CHECK(got.values.empty());
}

TEST_CASE("wrong sizes and counts are refused") {
  endless read;
  collector got;
  const auto run = [&](auto&& reader, auto step, std::size_t slots = 2) {
    return for_each_chunk(host{}, chunk_input<int>(reader, {.size = 2}),
                          chunk_output<int>(got, {.size = 2}), step, {.slots = slots});
  };
  const buffer negative{from_range, std::vector{-1}, host{}};
  CHECK_THROWS_AS(chunk_input<int>(read, {}), std::invalid_argument);
  CHECK_THROWS_AS(run(read, pass_on, 1), std::invalid_argument);
  CHECK(read.next == 0);
  CHECK_THROWS_AS(run(read, [](auto&, auto& out) { out.keep(3); }), std::out_of_range);
  CHECK_THROWS_WITH(run(read, [&](auto&, auto& out) { out.keep(negative); }),
                    ContainsSubstring("keep -1"));
  CHECK_THROWS_AS(run([](std::span<int>) { return -1; }, pass_on), std::out_of_range);
  CHECK_THROWS_WITH(run(read_from(-1), pass_on), ContainsSubstring("cannot read descriptor -1"));
  CHECK(run([](std::span<int>) { return 0; }, pass_on) == 0);
  CHECK(got.values.empty());
}

TEST_CASE("a pipeline with no output allocates nothing as it goes") {
  const tracked policy{host{}};
  endless read;
  pipeline_control control;
  long sum = 0;
  const auto add = [&](auto& in) {
    sum += in.map(read_only).back();
    if (in.position() == 999) control.request_stop();
  };
  CHECK(for_each_chunk(policy, chunk_input<int>(read, {.size = 1, .history = 2}), add,
                       {.control = &control}) == 1000);
  CHECK(sum == 999 * 500);
  CHECK(policy.stats().allocations == 4);
}

}  // namespace seam::test::chunks
