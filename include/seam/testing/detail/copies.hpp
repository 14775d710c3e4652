#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <span>
#include <stdexcept>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <seam/testing/detail/sample_data.hpp>
#include <seam/testing/rig.hpp>

namespace seam::testing::detail {

template <class Rig>
void copies_follow_the_queue() {
  Rig rig;
  using ints = buffer<int, policy_t<Rig>>;
  for (const std::size_t count : {4U, 30000U}) {
    ints first{count, rig.policy};
    ints second{count, rig.policy};
    seam::copy(counting(count), first);
    add_to(rig, first, 1);
    seam::copy(first, second);
    add_to(rig, second, 1);
    seam::copy(second.slice(1, 2), first.slice(1, 2));
    std::vector<int> result(count);
    seam::copy(first, result);
    REQUIRE(result == raised(counting(count, 1), 1, 2, 1));

    buffer<int, host> elsewhere{count, host{}};
    seam::copy(second, elsewhere);
    seam::copy(elsewhere, first);
    REQUIRE(contents(first) == counting(count, 2));
    result.pop_back();
    CHECK_THROWS_AS(seam::copy(result, first), std::invalid_argument);
    CHECK_THROWS_AS(seam::copy(first.slice(0, 2), first.slice(1, 2)), std::invalid_argument);
  }
}

template <class Rig>
void the_hosts_side_may_be_the_policys_memory() {
  Rig rig;
  for (const std::size_t count : {100U, 300000U}) {
    auto values = counting_vector(count, rig.policy);
    buffer<int, policy_t<Rig>> first{count, rig.policy};
    buffer<int, policy_t<Rig>> second{count, rig.policy};
    seam::copy(values, first);
    seam::copy(first, second.map(overwrite));
    seam::copy(first.slice(1, count - 1), std::span{values}.first(count - 1));
    CHECK(bool{contents(second) == counting(count)});
    CHECK(bool{contents(values) == raised(counting(count), 0, count - 1, 1)});
  }
}

template <class Rig>
void loans_take_copies_and_fills() {
  Rig rig;
  auto data = counting_vector(100, rig.policy);
  {
    const auto loan = lend(data, read_write);
    rig.add(loan, loan, 1);
    std::array<int, 1> scalar{};
    seam::copy(loan.slice(41, 1), scalar);
    CHECK(scalar[0] == 42);
    seam::copy(scalar, loan.slice(0, 1));
    seam::fill(loan.slice(99, 1), 107);
    rig.add(loan, loan, 1);
  }
  CHECK(contents(data) == raised(raised(counting(100, 2), 0, 1, 41), 99, 1, 7));
}

template <std::size_t Bytes, backend B>
bool fills_with_pattern_of(const B& policy) {
  using element = std::array<unsigned char, Bytes>;
  element outside{};
  element inside{};
  std::iota(outside.begin(), outside.end(), static_cast<unsigned char>(100));
  std::iota(inside.begin(), inside.end(), static_cast<unsigned char>(1));
  buffer<element, B> data{301, policy};
  seam::fill(data, outside);
  seam::fill(data.slice(1, 299), inside);
  data.map(overwrite, 150, 1)[0] = outside;  // Must come after the fill, however late that runs.
  std::vector<element> expected(301, inside);
  expected[0] = expected[150] = expected[300] = outside;
  const auto mapped = data.map(read_only);
  return std::equal(mapped.begin(), mapped.end(), expected.begin());
}

template <class Rig>
void fills_take_any_element() {
  Rig rig;
  CHECK(fills_with_pattern_of<1>(rig.policy));
  CHECK(fills_with_pattern_of<12>(rig.policy));
  CHECK(fills_with_pattern_of<259>(rig.policy));
}

}  // namespace seam::testing::detail
