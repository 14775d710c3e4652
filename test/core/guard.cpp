#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/probe_driver.hpp"
#include "support/testing.hpp"

#include <ranges>

namespace seam::test::guard_tests {

using Catch::Matchers::ContainsSubstring;

static_assert(std::ranges::contiguous_range<mapped_span<int>> &&
              std::ranges::sized_range<mapped_span<int>> &&
              !std::ranges::borrowed_range<mapped_span<int>>);
static_assert(std::is_nothrow_move_constructible_v<mapped_span<int>> &&
              !std::is_copy_constructible_v<mapped_span<int>>);
static_assert(!std::is_constructible_v<mapped_span<int>, mapped_span<const int>>);
static_assert(std::is_nothrow_move_constructible_v<device_span<int, host>> &&
              !std::is_copy_constructible_v<device_span<int, host>>);
static_assert(sizeof(device_view<int>) == 2 * sizeof(void*) && sizeof(host) == 2 * sizeof(void*));
static_assert(!std::is_default_constructible_v<allocator<int, host>>);

TEST_CASE("a failed unmap throws the driver's error and can be tried again", "[guard]") {
  probe_rig rig;
  auto data = counting_buffer(4, rig.policy);
  auto mapped = data.map(overwrite);
  count_into(mapped, 5);
  rig.policy.driver().failures = 1;
  try {
    mapped.unmap();
    FAIL("the failure was hidden");
  } catch (const error& failure) {
    CHECK(std::string{failure.call()} + failure.code_name() == "probeCopyPROBE_FAULT");
    CHECK(failure.code() == 7);
  }
  CHECK(mapped.size() == 4);
  mapped.unmap();
  CHECK(contents(data) == counting(4, 5));
}

TEST_CASE("a destructor's failure is thrown by the next use, or else reported", "[guard]") {
  probe_rig rig;
  const reported_errors reported;
  {
    auto data = counting_buffer(4, rig.policy);
    rig.policy.driver().failures = 1;
    count_into(data, 5);
    CHECK_THROWS_WITH(lend(data, read_only), ContainsSubstring("PROBE_FAULT"));
    CHECK(contents(data) == counting(4, 5));
    rig.policy.driver().failures = 2;
    count_into(data, 9);
    CHECK(reported_errors::take().empty());
  }
  CHECK_THAT(reported_errors::take(), ContainsSubstring("PROBE_FAULT"));
  CHECK(rig.policy.driver().live == 0);
}

TEST_CASE("the failed end of a vector's loan is reported at once", "[guard]") {
  probe_rig rig;
  const reported_errors reported;
  auto data = counting_vector(4, rig.policy);
  {
    const auto loan = lend(data, read_write);
    rig.add(loan, loan, 1);
    rig.policy.driver().failures = 1;
  }
  CHECK_THAT(reported_errors::take(), ContainsSubstring("PROBE_FAULT"));
  CHECK(contents(data) == counting(4, 1));
}

TEST_CASE("a conflict names both guards", "[guard]") {
  buffer<int, host> data{4, host{}};
  const auto mapped = data.map(read_only);
  const std::string place = "guard.cpp:" + std::to_string(__LINE__ - 1);
  CHECK_THROWS_WITH(
      lend(data, overwrite, 1, 2),
      ContainsSubstring("a loan for writing bytes [4, 12)") && ContainsSubstring(place));
}

TEST_CASE("memory that is regrown during a loan lasts until the loan ends", "[guard]") {
  probe_rig rig;
  auto data = counting_vector(4, rig.policy);
  auto loan = lend(data, read_write);
  const reported_errors reported;
  data.reserve(1000);
  CHECK(reported_errors::take().find("are lost") != std::string::npos);
  rig.add(loan, loan, 1);
  CHECK(rig.policy.driver().live == 2);
  loan.give_back();
  CHECK(rig.policy.driver().live == 1);
}

}  // namespace seam::test::guard_tests
