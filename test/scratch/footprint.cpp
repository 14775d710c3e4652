#include "scratch/reference.hpp"

#include <seam/seam.hpp>

#include <catch2/catch_template_test_macros.hpp>

#include <atomic>
#include <cstdlib>
#include <new>

namespace footprint_tests {
std::atomic<std::size_t> allocated{0};
}

// The slots come from the aligned operator, so this counts the pad's own memory alone.
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  footprint_tests::allocated += bytes;
  return std::malloc(bytes == 0 ? 1 : bytes);
}
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc{};
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace footprint_tests {
using namespace seam;

TEMPLATE_TEST_CASE("a pad's memory follows its slots, and a request takes none", "[scratchpad]",
                   inline_engine, thread_engine) {
  const host policy;
  const TestType engine;
  std::vector<char> array(1'000'000);
  const auto bytes_for = [&](std::size_t tiles, std::size_t slots) {
    const std::size_t before = allocated;
    scratchpad pad{std::span{array}.first(tiles), tiling<1>{tiles, 1}, slots, policy, engine};
    for (std::size_t step = 0; step < tiles / 100; ++step) {
      auto held = pad.pull_now(step * 100);
      test::paint(held, 1);
      pad.push_now(std::move(held));
    }
    return allocated - before;
  };
  bytes_for(100, 4);
  const std::size_t small = bytes_for(100, 4);
  CHECK(bytes_for(1'000'000, 4) == small);
  CHECK(bytes_for(100, 64) > small);
}

TEST_CASE("guards take no memory once their allocation has had as many", "[core]") {
  const vector<int, host> values(8, host{});
  const buffer<int, host> data{8, host{}};
  const auto bytes_for_guards = [&] {
    const std::size_t before = allocated;
    std::array<device_span<const int, host>, 64> loans;
    std::array<mapped_span<const int>, 64> maps;
    for (auto& each : loans) each = lend(values, read_only);
    for (auto& each : maps) each = data.map(read_only);
    return allocated - before;
  };
  CHECK(bytes_for_guards() != 0);
  CHECK(bytes_for_guards() == 0);
}

}  // namespace footprint_tests
