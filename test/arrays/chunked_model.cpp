// Threads read and write random parts of one chunked array, and each compares with a plain copy.
#include <catch2/catch_test_macros.hpp>

#include <array>
#include <atomic>
#include <random>
#include <thread>

#include "arrays/stores.hpp"

namespace seam::test::chunk_model {

using pixel = std::array<unsigned char, 3>;
using store = counting_store<pixel>;
constexpr std::size_t threads = 4;
constexpr std::size_t planes_each = 3;  // The threads share chunks, but no element.

std::size_t below(std::mt19937& random, std::size_t limit) { return random() % limit; }

/// Some rows of bytes as an engine might ask for them, which need not hold whole elements.
strided_box random_rows(std::mt19937& random, std::size_t first, std::size_t plane,
                        std::size_t row) {
  const std::size_t bytes = planes_each * plane;
  const std::size_t start = below(random, bytes);
  const std::size_t pitch = std::array{row, plane, 1 + below(random, bytes)}[below(random, 3)];
  const std::size_t width = 1 + below(random, std::min(pitch, bytes - start));
  const std::size_t rows = 1 + below(random, (bytes - start - width) / pitch + 1);
  return {first + start, 0, width, rows, pitch, width + below(random, 3)};
}

/// Returns the number of wrong bytes that it read.
std::size_t work(const chunked_array<store>& array, std::byte* model, std::size_t part,
                 std::mt19937 random) {
  const detail::host_side side = detail::end_of(array).side;
  const std::size_t row = array.extents()[2] * sizeof(pixel);
  const std::size_t plane = array.extents()[1] * row;
  std::size_t wrong = 0;
  for (int step = 0; step < 60; ++step) {
    const strided_box rows = random_rows(random, part * planes_each * plane, plane, row);
    std::vector<std::byte> memory(rows.rows * rows.slot_pitch);
    std::byte* const expected = model + rows.array_offset;
    if (below(random, 2) == 0) {
      side.read(side.object, rows, memory.data());
      detail::copy_rows(memory.data(), rows.slot_pitch, expected, rows.array_pitch, rows,
                        [&](const std::byte* a, const std::byte* b, std::size_t count) {
                          wrong += std::equal(a, a + count, b) ? 0U : 1U;
                        });
    } else {
      for (std::byte& each : memory) each = static_cast<std::byte>(random());
      side.write(side.object, rows, memory.data());
      detail::copy_rows(expected, rows.array_pitch, memory.data(), rows.slot_pitch, rows,
                        detail::plain_copy{});
    }
    if (below(random, 20) == 0) below(random, 2) == 0 ? array.flush() : array.invalidate();
  }
  return wrong;
}

TEST_CASE("a chunked array equals a plain one, with any cache and several threads", "[model]") {
  for (unsigned seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    store target{{threads * planes_each, 1 + below(random, 7), 1 + below(random, 30)},
                 {1 + below(random, 5), 1 + below(random, 4), 1 + below(random, 32)}};
    for (pixel& each : target.values) each.fill(static_cast<unsigned char>(random()));
    std::vector<pixel> model = target.values;
    const std::size_t room =
        (1 + below(random, seed % 4 == 0 ? 200 : 4)) * detail::volume(target.chunk) * sizeof(pixel);
    const chunked_array array{target, {.cache_bytes = room}};
    std::atomic<std::size_t> wrong{0};
    {
      std::array<std::jthread, threads> workers;
      for (std::size_t part = 0; part < threads; ++part) {
        workers[part] = std::jthread{[&, part, own = std::mt19937{random()}] {
          wrong += work(array, reinterpret_cast<std::byte*>(model.data()), part, own);
        }};
      }
    }
    array.flush();
    REQUIRE(wrong == 0);
    REQUIRE((target.values == model));
    REQUIRE(array.stats().peak_bytes <= room);
  }
}

}  // namespace seam::test::chunk_model
