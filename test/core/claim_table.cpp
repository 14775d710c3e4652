// The ownership table against a plain list, and the number of ranges that its tree looks at.
#include <catch2/generators/catch_generators.hpp>

#include "support/testing.hpp"

#include <algorithm>
#include <random>
#include <vector>

namespace seam::test::claim_table_tests {

using detail::claim;

TEST_CASE("the ownership table answers as a list of all claims does", "[guard]") {
  const bool splittable = GENERATE(true, false);
  std::mt19937 random{GENERATE(1U, 2U, 3U)};
  detail::claim_table table;
  std::vector<std::pair<detail::claim_id, claim>> held;
  std::vector<claim> pending;
  detail::ticket work = 0;
  std::size_t most_held = 0;
  std::size_t wrong = 0;
  for (int step = 0; step < 4000; ++step) {
    const claim wanted{
        {.offset = random() % 8192,
         .bytes = 1 + random() % (random() % 8 == 0 ? 512 : 16),
         .mode = random() % 2 == 0 ? access_mode::read_only : access_mode::read_write},
        random() % 16 == 0 ? side::host : side::device};
    const bool refused = std::ranges::any_of(
        held, [&](const auto& each) { return wanted.conflicts_with(each.second, splittable); });
    try {
      const detail::ticket after = table.work_before(wanted, splittable).value();
      wrong += refused || std::ranges::any_of(pending, [&](const claim& each) {
                 return wanted.conflicts_with(each, splittable) && each.work > after;
               });
      held.emplace_back(table.hold(wanted, 0), wanted);
    } catch (const coherence_error&) {
      wrong += !refused;
    }
    most_held = std::max(most_held, held.size());
    if (held.empty() || random() % 3 != 0) continue;
    std::swap(held[random() % held.size()], held.back());
    held.back().second.work = random() % 2 == 0 ? 0 : ++work;
    table.end(held.back().first, held.back().second.work);
    pending.push_back(held.back().second);
    held.pop_back();
  }
  CHECK(wrong == 0);
  CHECK(most_held > 100);
  CHECK(table.held() == held.size());
  CHECK(table.last_work() == work);
  for (const auto& [id, each] : held) table.end(id, 0);
}

struct counted_range {
  std::size_t first = 0;
  std::size_t last = 0;
  bool written = false;
  std::size_t* looks = nullptr;
  detail::tree_links<counted_range> links{};

  [[nodiscard]] std::size_t begin() const { return ++*looks, first; }
  [[nodiscard]] std::size_t end() const { return last; }
  [[nodiscard]] bool writes() const { return written; }
};

TEST_CASE("a range is entered, looked for and removed in logarithmic time", "[guard]") {
  constexpr std::size_t count = 1U << 14U;
  // Writers side by side, or readers that all overlap.
  const bool written = GENERATE(true, false);
  std::size_t looks = 0;
  std::size_t found = 0;
  std::vector<counted_range> ranges(count);
  detail::range_tree<counted_range> tree;
  for (std::size_t i = 0; i < count; ++i) {
    ranges[i] = {i, written ? i + 1 : count, written, &looks};
    tree.for_each_overlap(i, ranges[i].last, !written, [&](auto&) { ++found; });
    tree.insert(ranges[i]);
  }
  for (counted_range& each : ranges) tree.erase(each);
  CHECK(found == 0);
  CHECK(tree.empty());
  CHECK(looks < 20 * 14 * count);
}

}  // namespace seam::test::claim_table_tests
