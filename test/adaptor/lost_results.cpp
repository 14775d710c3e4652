#include <catch2/catch_template_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/host_rig.hpp"
#include "support/testing.hpp"
#include "support/worker_rig.hpp"

#include <algorithm>
#include <optional>

namespace seam::test::lost_results_tests {

using plain = worker_rig<>;
using pooled = adapted<plain, pool>;
using counted = adapted<pooled, tracked>;

TEMPLATE_TEST_CASE("a container that moves during a writing loan is reported once", "[allocator]",
                   host_rig, plain, pooled, counted) {
  const TestType rig;
  const reported_errors reported;
  const auto reports_after = [&](auto change) {
    auto values = counting_vector(8, rig.policy);
    values.pop_back();
    {
      const auto first = lend(values, read_write, 0, 2);
      const auto second = lend(values, overwrite, 2, 2);
      change(values);
    }
    const std::string text = reported_errors::take();
    CHECK_THAT(text, Catch::Matchers::ContainsSubstring("lost_results.cpp"));
    return std::ranges::count(text, '\n');
  };
  CHECK(reports_after([](auto& values) { values.resize(100), values.resize(1000); }) == 1);
  CHECK(reports_after([](auto& values) { values.reserve(100); }) == 1);
  CHECK(reports_after([](auto& values) { values.shrink_to_fit(); }) == 1);
  CHECK(reports_after([](auto& values) { values.insert(values.begin(), 50, 1); }) == 1);
}

TEST_CASE("a pmr container that grows during a writing loan is reported", "[allocator]") {
  memory_resource resource{host{}};
  std::pmr::vector<int> values(4, &resource);
  const reported_errors reported;
  const auto loan = lend(resource, values, read_write);
  values.push_back(5);
  CHECK_THAT(reported_errors::take(), Catch::Matchers::ContainsSubstring("are lost"));
}

TEMPLATE_TEST_CASE("a free that loses no results is not reported", "[allocator]", host_rig, plain,
                   pooled, counted) {
  TestType rig;
  const reported_errors reported;
  auto values = counting_vector(8, rig.policy);
  add_to(rig, values, 1);
  {
    const auto reading = lend(values, read_only);
    values.reserve(100);
  }
  CHECK(contents(values) == counting(8, 1));

  std::optional scratch{counting_vector(8, rig.policy)};
  const auto younger = counting_vector(8, rig.policy);
  const auto loan = lend(*scratch, read_write);
  const auto youngest = counting_vector(8, rig.policy);
  scratch.reset();
  rig.add(loan, loan, 2);
  std::vector<int> results(8);
  seam::copy(loan, results);
  CHECK(results == counting(8, 2));
  CHECK(reported_errors::take().empty());
}

}  // namespace seam::test::lost_results_tests
