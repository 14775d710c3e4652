#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>

#include <catch2/catch_test_macros.hpp>

#include <seam/testing/detail/reported_errors.hpp>
#include <seam/testing/detail/sample_data.hpp>
#include <seam/testing/rig.hpp>

namespace seam::testing::detail {

template <class Rig>
void vector_round_trips() {
  Rig rig;
  auto data = counting_vector(1000, rig.policy);
  const int* const address = data.data();
  add_to(rig, data, 42);
  REQUIRE(data.data() == address);
  REQUIRE(contents(data) == counting(1000, 42));

  for (int value = 1042; value < 3042; ++value) data.push_back(value);
  add_to(rig, data, 8, 1, 2998);
  CHECK(contents(data) == raised(counting(3000, 42), 1, 2998, 8));

  count_into(data);
  auto result = make_vector_for_overwrite<int>(3000, rig.policy);
  rig.add(lend(result, overwrite), lend(std::as_const(data), read_only), 5);
  CHECK(contents(result) == counting(3000, 5));
  CHECK(contents(data) == counting(3000));
}

template <class Rig>
void vector_parts_are_lent_together() {
  Rig rig;
  auto data = counting_vector(600, rig.policy);
  {
    auto low = lend(data, read_only, 0, 300);
    const auto high = lend(rig.policy, std::span{data}.subspan(300), overwrite);
    CHECK_THROWS_AS(lend(data, read_write, 299, 1), coherence_error);
    rig.add(high, low, 1000);
    low.give_back();
  }
  CHECK(contents(data) == raised(counting(600), 300, 300, 700));

  std::array<int, 4> foreign{};
  CHECK_THROWS_AS(lend(rig.policy, foreign, read_only), std::invalid_argument);
  CHECK_THROWS_AS(lend(rig.policy, std::span{data.data() + 1, 600}, read_only),
                  std::invalid_argument);
}

template <class Rig>
void vectors_keep_their_policy() {
  Rig one;
  Rig two;
  const policy_t<Rig> copied = one.policy;
  REQUIRE(bool{copied == one.policy && one.policy != two.policy});
  const reported_errors reported;
  {
    auto first = counting_vector(10, one.policy);
    auto second = counting_vector(20, two.policy);
    first.swap(second);
    add_to(two, first, 2);
    CHECK(contents(first) == counting(20, 2));
    first = std::move(second);
    add_to(one, first, 1);
    CHECK(contents(first) == counting(10, 1));
  }
  CHECK(reported_errors::take().empty());
}

struct alignas(256) wide {
  int value = 0;
};

template <class Rig>
void standard_containers_work() {
  Rig rig;
  using B = policy_t<Rig>;
  using odd = std::array<char, 3>;
  std::deque<odd, allocator<odd, B>> pixels(rig.policy);
  std::list<wide, allocator<wide, B>> nodes(rig.policy);
  std::map<int, odd, std::less<>, allocator<std::pair<const int, odd>, B>> table(rig.policy);
  std::basic_string<char, std::char_traits<char>, allocator<char, B>> text(rig.policy);
  for (char i = 0; i < 8; ++i) {
    pixels.insert(pixels.begin(), 50, {i, i, i});
    nodes.push_back({i});
    table[i] = pixels.front();
    text.append(9, i);
    REQUIRE(reinterpret_cast<std::uintptr_t>(&nodes.back()) % alignof(wide) == 0);
  }
  CHECK(table.at(5)[2] + pixels.at(399)[0] + nodes.back().value + text.at(71) == 5 + 0 + 7 + 7);

  const auto shared = std::allocate_shared<wide>(allocator<wide, B>{rig.policy}, wide{40});
  {
    const auto loan = lend(rig.policy, std::span{&shared->value, 1}, read_write);
    rig.add(loan, loan, 2);
  }
  CHECK(shared->value == 42);

  buffer<wide, B> aligned{3, rig.policy};
  const auto mapped = aligned.map(read_write, 1, 2);
  CHECK(reinterpret_cast<std::uintptr_t>(mapped.data()) % alignof(wide) == 0);
}

template <class Rig>
void addresses_lead_to_their_allocation() {
  Rig rig;
  const auto& policy = rig.policy;
  CHECK_THROWS_AS(policy.allocate(0), std::invalid_argument);
  CHECK_THROWS_AS(policy.allocate(8, 24), std::invalid_argument);
  std::array<std::byte*, 4> blocks{};
  for (auto*& block : blocks) block = static_cast<std::byte*>(policy.allocate(256));
  for (std::byte* const block : blocks) {
    for (const std::size_t offset : {0U, 100U, 255U}) {
      const auto found = policy.find(block + offset);
      REQUIRE(
          bool{found && found->host == block && found->offset == offset && found->bytes == 256});
    }
    // What follows may be another block, or a device copy: this block's own, too.
    const void* const end = block + 256;
    const auto next = policy.find(end);
    CHECK(bool{!next || (next->offset == 0 && (next->host == end || next->device == end))});
  }
  for (std::byte* const block : blocks) policy.deallocate(block);
  CHECK_FALSE(policy.find(blocks[0]).has_value());
}

template <class Rig>
void foreign_frees_are_refused() {
  Rig rig;
  auto data = counting_vector(8, rig.policy);
  int foreign = 0;
  CHECK_THROWS_AS(rig.policy.deallocate(&foreign), std::invalid_argument);
  const reported_errors reported;
  data.get_allocator().deallocate(data.data() + 1, 7);
  CHECK_FALSE(reported_errors::take().empty());
  void* const freed = rig.policy.allocate(8);
  rig.policy.deallocate(freed);
  CHECK_THROWS_AS(rig.policy.deallocate(freed), std::invalid_argument);
  CHECK(contents(data) == counting(8));
}

template <class Rig>
void existing_host_memory_is_shared() {
  Rig rig;
  auto memory = counting(5000);
  try {
    shared_array shared{std::span{memory}.subspan(1, 4000), rig.policy};
    add_to(rig, shared, 3);
    CHECK(shared[0] == 4);
    shared[0] += 10;
    add_to(rig, shared, 1, 0, 10);
  } catch (const unsupported& lack) {
    SKIP(lack.what());
  }
  CHECK(memory == raised(raised(raised(counting(5000), 1, 4000, 3), 1, 10, 1), 1, 1, 10));
}

}  // namespace seam::testing::detail
