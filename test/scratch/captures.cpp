// The threads of pads and chunk pipelines leave the user's stream alone, so it may be captured.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <span>
#include <thread>
#include <vector>

#include <catch2/catch_template_test_macros.hpp>

#include "support/cuda_rig.hpp"
#include "support/testing.hpp"
#include "transfer/memory_source.hpp"

namespace seam::test::captures {

constexpr std::size_t size = 64;

/// Lets the queue go on during a capture, which lasts until `request` is over.
template <class Request>
void finish_during_capture(const cuda_device& policy, stall& queue, Request& request) {
  const auto graph = capture(policy, [&] {
    queue.end();
    CHECK(request.wait_for(std::chrono::seconds{20}));
  });
}

/// The second loan of a buffer gets no fence unless somebody asks for one.
template <class Data>
void add_two(const cuda_device_rig& rig, Data& data) {
  for (int i = 0; i < 2; ++i) {
    const auto loan = lend(data, read_write);
    rig.add(loan, loan, 1);
  }
}

/// The push of tile 0 waits for the pull of tile 1, whose halo it writes.
template <class Source>
void push_behind_a_pull(Source& source) {
  const cuda_device_rig rig;
  scratchpad pad{source, tiling<1>{{4 * size}, {size}}.with_halo({1}), 2, rig.policy};
  auto first = pad.pull_now(0);
  auto last = pad.pull_now(3);
  stall queue{rig.hold()};
  add_two(rig, last);
  pad.drop(std::move(last));
  auto pull = pad.pull(1);
  add_two(rig, first);
  auto push = pad.push(std::move(first));
  CHECK_FALSE(push.ready());
  finish_during_capture(rig.policy, queue, push);
  CHECK(contents(pull.get().map(read_only)) == counting(size + 2, size - 1));
}

TEST_CASE("a push that was held back is staged beside a capture") {
  std::vector<int> values = counting(4 * size);
  push_behind_a_pull(values);
  CHECK(contents(std::span{values}.first(size)) == counting(size, 2));
}

TEST_CASE("a push that was held back is mapped beside a capture") {
  transfers::memory_source source{counting(4 * size)};
  push_behind_a_pull(source);
  CHECK(contents(std::span{source.values()}.first(size)) == counting(size, 2));
}

TEST_CASE("a pull that an engine's thread maps does not make the stream wait") {
  const cuda_device_rig rig;
  transfers::memory_source source{counting(size)};
  scratchpad pad{source, tiling<1>{{size}, {size}}, 1, rig.policy};
  standin::reset_calls();
  auto pull = pad.pull(0);
  REQUIRE(pull.wait_for(std::chrono::seconds{20}));
  CHECK(standin::calls("cudaStreamWaitEvent") == 0);
  CHECK(contents(pull.get().map(read_only)) == counting(size));
}

TEST_CASE("a tile of a buffer that was held back is copied beside a capture") {
  const cuda_device_rig rig;
  auto data = counting_buffer(2 * size, rig.policy);
  std::vector<int> saved(size);
  const tiling<1> tiles = tiling<1>{{2 * size}, {size}}.with_halo({1}, boundary::constant);
  scratchpad pad{tiled_array{data, tiles, 7}, 1, rig.policy};
  auto first = pad.pull_now(0);
  stall queue{rig.hold()};
  add_two(rig, first);
  auto push = pad.push(std::move(first), tiled_array{saved, tiling<1>{{size}, {size}}}, {0});
  add_two(rig, data);
  auto pull = pad.pull(1);  // It waits for the slot.
  CHECK_FALSE(pull.ready());
  finish_during_capture(rig.policy, queue, pull);
  push.get();
  std::vector<int> expected = counting(size + 1, size + 1);
  expected.push_back(7);
  CHECK(contents(pull.get().map(read_only)) == expected);
  CHECK(saved == counting(size, 2));
}

TEMPLATE_TEST_CASE("chunks are read and written while a step captures", "", cuda_device_rig,
                   cuda_pinned_rig) {
  const TestType rig;
  constexpr std::size_t steps = 12;
  std::atomic<std::size_t> captured{0};
  std::atomic<std::size_t> read_chunks{0};
  std::atomic<std::size_t> written_chunks{0};
  std::vector<int> written;
  // Each chunk is read during the capture before its own step, and written during the one after.
  const auto read = [&](std::span<int> into) -> std::size_t {
    if (read_chunks == steps) return 0;
    while (captured < read_chunks) std::this_thread::yield();
    std::ranges::copy(counting(size, static_cast<int>(read_chunks * size)), into.begin());
    ++read_chunks;
    return size;
  };
  const auto write = [&](std::span<const int> from) {
    written.insert(written.end(), from.begin(), from.end());
    ++written_chunks;
  };
  const auto step = [&](auto& in, auto& out) {
    const std::size_t number = in.position() / size;
    const auto to = lend(out, overwrite);
    auto graph = capture(rig.policy, [&] {
      rig.add(to, lend(in, read_only), 5);
      ++captured;
      while (written_chunks < number || read_chunks < std::min(number + 2, steps)) {
        std::this_thread::yield();
      }
    });
    return graph;
  };
  for_each_chunk(rig.policy, chunk_input<int>(read, {.size = size}),
                 chunk_output<int>(write, {.size = size}),
                 [&](auto& in, auto& out) { step(in, out).launch(); });
  CHECK(written == counting(steps * size, 5));
}

TEST_CASE("an output's first guard is refused during a capture, which might never clear it") {
  const cuda_device_rig rig;
  const auto read = [](std::span<int> into) { return into[0] = 1; };
  const auto step = [&](auto& /*in*/, auto& out) {
    const auto graph = capture(rig.policy, [&] { lend(out, overwrite).give_back(); });
  };
  CHECK_THROWS_AS(for_each_chunk(rig.policy, chunk_input<int>(read, {.size = 1}),
                                 chunk_output<int>([](auto) {}, {.size = 1}), step),
                  unsupported);
}

}  // namespace seam::test::captures
