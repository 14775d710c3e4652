#include <catch2/catch_test_macros.hpp>

#include <seam/memory/detail/address_index.hpp>

#include <random>
#include <vector>

namespace seam::test::address_index_tests {

TEST_CASE("the index follows random insertions and removals", "[address_index]") {
  constexpr std::size_t blocks = 2000;
  constexpr std::size_t bytes = 16;
  const std::vector<char> memory(blocks * bytes);
  std::vector<int> present(blocks);
  detail::address_index<int> index;
  std::minstd_rand random{1};
  std::size_t wrong = 0;
  for (int step = 0; step < 20000; ++step) {
    const std::size_t i = random() % blocks;
    const char* const start = &memory[i * bytes];
    int* const expected = present[i] != 0 ? &present[i] : nullptr;
    const auto use = i % 3 == 0 ? detail::found_by_start::seldom : detail::found_by_start::often;
    int* last = nullptr;
    index.visit_owner(start + bytes - 1, [&](int& owner, std::size_t) { last = &owner; });
    if (index.find_start(start) != expected || last != expected || index.find_start(start + 1))
      ++wrong;
    expected != nullptr ? index.erase(start, expected)
                        : index.insert(start, bytes, &present[i], use);
    if (step == 15000) index.expect_any_start();
    present[i] = 1 - present[i];
  }
  CHECK(wrong == 0);
}

TEST_CASE("the index refuses a range that overlaps another", "[address_index]") {
  const char memory[32] = {};
  int value = 0;
  detail::address_index<int> index;
  index.insert(memory + 8, 8, &value);
  CHECK_THROWS_AS(index.insert(memory, 9, &value), std::invalid_argument);
  CHECK_THROWS_AS(index.insert(memory + 15, 1, &value), std::invalid_argument);
  CHECK_NOTHROW(index.insert(memory, 8, &value));
  CHECK_NOTHROW(index.insert(memory + 16, 8, &value));
}

}  // namespace seam::test::address_index_tests
