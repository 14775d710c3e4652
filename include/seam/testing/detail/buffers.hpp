#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <stdexcept>
#include <utility>

#include <catch2/catch_test_macros.hpp>

#include <seam/testing/detail/sample_data.hpp>
#include <seam/testing/rig.hpp>

namespace seam::testing::detail {

template <class Rig>
void buffer_round_trips() {
  Rig rig;
  for (const std::size_t count : {1U, 1023U, 40000U}) {
    auto data = counting_buffer(count, rig.policy);
    REQUIRE(data.size() == count);
    for (int round = 1; round <= (count == 1023 ? 12 : 2); ++round) {
      add_to(rig, data, 42);
      auto mapped = data.map(read_write);
      REQUIRE(contents(mapped) == counting(count, round * 43 - 1));
      for (int& value : mapped) ++value;
    }
  }
}

template <class Rig>
void ranges_leave_their_neighbours() {
  Rig rig;
  auto data = counting_buffer(1000, rig.policy);
  add_to(rig, data, 1);
  {
    auto middle = data.map(overwrite, 301, 7);
    count_into(middle, 302 + 50);
  }
  add_to(rig, data, 5, 1, 998);
  const auto expected = raised(raised(counting(1000, 1), 301, 7, 50), 1, 998, 5);
  CHECK(data.map(read_only, 999, 1)[0] == expected[999]);
  CHECK(contents(data) == expected);

  buffer<int, policy_t<Rig>> other{10, rig.policy};
  rig.add(lend(other, overwrite), lend(std::as_const(data), read_only, 299, 10), 0);
  CHECK(contents(other) == contents(std::span{expected}.subspan(299, 10)));
}

template <class Rig>
void conflicts_are_refused() {
  Rig rig;
  auto data = counting_buffer(64, rig.policy);
  {
    const auto first = data.map(read_only);
    const auto second = data.map(read_only, 8, 8);
    const auto third = data.map(read_only);
    CHECK(first[9] + second[1] + third[9] == 27);
    CHECK_THROWS_AS(data.map(overwrite, 63, 1), coherence_error);
    CHECK_THROWS_AS(lend(data, read_write), coherence_error);
    CHECK_THROWS_AS(fill(data, 0), coherence_error);
  }
  {
    auto low = data.map(read_write, 0, 32);
    auto high = data.map(read_write, 32, 32);
    CHECK_THROWS_AS(data.map(read_only, 31, 1), coherence_error);
    ++low[31];
    ++high[0];
    high.unmap();
    if constexpr (splittable_backend<policy_t<Rig>>) {
      CHECK_NOTHROW(lend(data, read_write, 32, 32));
    } else {
      CHECK_THROWS_AS(lend(data, read_only, 32, 32), coherence_error);
    }
  }
  {
    const auto first = lend(data, read_only);
    const auto second = lend(data, read_only);
    CHECK_THROWS_AS(lend(data, overwrite, 0, 1), coherence_error);
    CHECK_THROWS_AS(data.try_map(read_write), coherence_error);
  }
  CHECK(contents(data) == raised(counting(64), 31, 2, 1));
}

template <class Rig>
void overlapping_readers_end_in_any_order() {
  Rig rig;
  auto data = counting_buffer(3000, rig.policy);
  add_to(rig, data, 1);
  {
    auto middle = data.map(read_only, 1000, 1000);
    auto all = data.map(read_only);
    const auto start = data.map(read_only, 0, 10);
    CHECK(contents(all) == counting(3000, 1));
    all.unmap();
    CHECK(contents(middle) == counting(1000, 1001));
    middle.unmap();
    auto written = data.map(overwrite, 500, 1000);
    count_into(written, 508);
    CHECK(contents(start) == counting(10, 1));
  }
  add_to(rig, data, 1);
  CHECK(contents(data) == raised(counting(3000, 2), 500, 1000, 7));
}

template <class Rig>
void sizes_are_checked() {
  Rig rig;
  using ints = buffer<int, policy_t<Rig>>;
  CHECK_THROWS_AS((ints{-1, rig.policy}), std::invalid_argument);
  CHECK_THROWS_AS((ints{SIZE_MAX / 2, rig.policy}), std::bad_array_new_length);
  CHECK_THROWS_AS((ints{std::size_t{1} << 58U, rig.policy}), out_of_memory);
  ints data{std::uint8_t{8}, rig.policy};
  CHECK_THROWS_AS(data.map(read_only, 8, 1), std::out_of_range);
  CHECK_THROWS_AS(lend(data, read_only, 1, SIZE_MAX), std::out_of_range);
  CHECK(data.map(read_write, 8, 0).empty());

  ints none{0, rig.policy};
  vector<int, policy_t<Rig>> nothing(rig.policy);
  fill(none, 1);
  seam::copy(nothing, none);
  CHECK(none.map(read_write).empty());
  CHECK(lend(none, read_write).empty());
  CHECK(lend(nothing, read_write).empty());
}

template <class Rig>
void guards_move_and_unwind() {
  Rig rig;
  auto data = counting_buffer(16, rig.policy);
  try {
    auto first = data.map(read_write);
    mapped_span<int> second = std::move(first);
    second[3] += 7;
    const mapped_span<const int> third = std::move(second);
    throw std::domain_error{"passes through"};
  } catch (const std::domain_error&) {
    add_to(rig, data, 1);
  }
  auto loan = lend(data, read_write);
  auto moved = std::move(loan);
  rig.add(moved, moved, 1);
  moved.give_back();
  moved.give_back();
  CHECK(moved.empty());
  CHECK(contents(data) == raised(counting(16, 2), 3, 1, 7));
}

template <class Rig>
void guards_outlive_their_owners() {
  using B = policy_t<Rig>;
  mapped_span<const int> survivor;
  {
    Rig rig;
    buffer<int, B> result{256, rig.policy};
    device_span<const int, B> of_buffer;
    device_span<const int, B> of_vector;
    {
      const auto source = counting_buffer(256, rig.policy);
      const auto other = counting_vector(128, rig.policy);
      of_buffer = lend(source, read_only);
      of_vector = lend(other, read_only);
    }
    rig.add(lend(result, overwrite), of_buffer, 0);
    rig.add(lend(result, overwrite, 128, 128), of_vector, 128);
    auto moved = std::move(result);
    survivor = moved.map(read_only);
  }
  CHECK(contents(survivor) == counting(256));
}

}  // namespace seam::testing::detail
