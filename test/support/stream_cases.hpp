#pragma once

// Cases that hold for every CUDA and HIP policy, beyond the conformance suite.
#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "support/testing.hpp"

namespace seam::test {

/// Beyond `pin_from`, a container is pinned and wrapped memory takes the bulk path.
template <class Rig>
void large_host_memory_is_lent() {
  constexpr std::size_t count = 300'001;
  Rig rig;
  auto pinned = counting_vector(count, rig.policy);
  auto pageable = counting(count, 5);
  {
    shared_array wrapped{std::span{pageable}, rig.policy};
    add_to(rig, wrapped, 1);
    rig.add(lend(pinned, overwrite, 1, count - 2), lend(wrapped, read_only, 1, count - 2), 1);
  }
  CHECK(pageable == counting(count, 6));
  CHECK(contents(pinned) == raised(counting(count), 1, count - 2, 7));

  Rig lender;
  auto owner = counting_buffer(count, lender.policy);
  lender.policy.finish();
  {
    const auto loan = lend(owner, read_write);
    auto view = buffer<int, policy_t<Rig>>::wrap(loan.data() + 1, count - 1, rig.policy);
    add_to(rig, view, 2);
    view.map(read_write)[0] -= 2;
  }
  CHECK(contents(owner) == raised(counting(count), 2, count - 2, 2));
}

template <class Rig>
void memory_stays_pinned_for_its_last_user() {
  using api = typename detail::root_driver_of<policy_t<Rig>>::api;
  Rig rig;
  const Rig other;
  std::vector<int> array = counting(1 << 16);
  const std::span all{array};
  const auto is_pinned = [&] {
    const typename api::scope inside{detail::root_driver(rig.policy).place()};
    return api::kind_of(all.data(), all.size_bytes()) == memory_kind::pinned;
  };
  pinned_range first = pin(all, other.policy);
  pinned_range second = pin(all.last(100), rig.policy);
  first = {};
  CHECK(is_pinned());
  std::optional shared{shared_array{all.first(256), rig.policy}};
  second = {};
  REQUIRE(is_pinned());
  add_to(rig, *shared, 1);
  auto wrapped = buffer<int, policy_t<Rig>>::wrap(&all[256], 256, other.policy);
  shared.reset();
  REQUIRE(is_pinned());
  add_to(other, wrapped, 1);
  wrapped = decltype(wrapped){other.policy};
  CHECK_FALSE(is_pinned());
  CHECK(array == raised(counting(1 << 16), 0, 512, 1));
}

template <std::size_t Size, class Policy>
void fill_and_copy_elements_of(const Policy& policy, std::size_t count) {
  using element = std::array<unsigned char, Size>;
  element pattern{};
  for (std::size_t i = 0; i < Size; ++i) pattern[i] = static_cast<unsigned char>(i % 251 + 1);
  buffer<element, Policy> first{count + 2, policy};
  buffer<element, Policy> second{count + 2, policy};
  seam::fill(first, element{});
  seam::fill(second, element{});
  seam::fill(first.slice(1, count), pattern);
  seam::copy(first.slice(0, count), second.slice(1, count));

  std::vector<element> expected(count + 2);
  std::fill_n(expected.begin() + 1, count, pattern);
  CHECK(std::ranges::equal(first.map(read_only), expected));
  expected[1] = {};
  CHECK(std::ranges::equal(second.map(read_only), expected));
}

/// The sizes reach each word width of the kernels, and patterns larger than a piece or a seed.
template <class Rig>
void fills_and_copies_keep_to_their_range() {
  Rig rig;
  fill_and_copy_elements_of<3>(rig.policy, 50'001);
  fill_and_copy_elements_of<12>(rig.policy, 10'007);
  fill_and_copy_elements_of<48>(rig.policy, 1'001);
  fill_and_copy_elements_of<5004>(rig.policy, 7);
}

/// `OtherRig` supplies the second stream.
template <class Rig, class OtherRig>
void a_loan_covers_a_second_stream() {
  Rig rig;
  OtherRig other;
  auto data = counting_buffer(512, rig.policy);
  auto beside = counting_buffer(512, other.policy);
  // A kernel's first launch may wait for every stream.
  add_to(rig, data, 0);
  add_to(other, beside, 0);
  other.policy.finish();
  {
    const stall first{rig.hold(), stall::briefly};
    const stall second{other.hold(), stall::briefly * 2};
    seam::fill(data, 1);
    auto loan = lend(data, read_write);
    loan.also_on(other.policy.queue());
    other.add(loan, loan, 2);
    loan.give_back();
    CHECK(contents(data) == std::vector<int>(512, 3));
  }
  auto loan = lend(data, read_write);
  loan.also_on(other.policy.queue());
  std::vector<int> seen(1);
  {
    const stall second{other.hold(), stall::briefly};
    other.add(loan, loan, 1);
    seam::copy(loan.slice(5, 1), seen);
    CHECK(seen[0] == 4);
  }
  const stall first{rig.hold(), stall::briefly};
  seam::fill(loan, 0);
  other.add(loan, loan, 8);
  loan.give_back();
  CHECK(contents(data) == std::vector<int>(512, 8));
}

/// `Captures` has `begin(stream)`, and `end(stream)`, which says whether the capture is valid.
template <class Rig, class Captures>
void an_unrelated_capture_survives() {
  Rig rig;
  const Rig other;
  const auto array = counting(1 << 20);
  scratchpad pad{array, tiling<1>{array.size(), 1 << 18}, 4, rig.policy};
  Captures::begin(other.policy.queue());
  auto pending = pad.pull(3);
  // A timed wait leaves the copy to the engine's workers.
  const bool arrived = pending.wait_for(std::chrono::seconds{60});
  const auto tile = pending.get();
  const int last = tile.map(read_only).back();
  CHECK(Captures::end(other.policy.queue()));
  CHECK(arrived);
  CHECK(last == array.back());
}

}  // namespace seam::test
