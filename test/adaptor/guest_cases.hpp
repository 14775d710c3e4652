#pragma once

// Blocks that lie in a slab of the other side, or of a smaller alignment.
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "support/testing.hpp"

namespace seam::test {

/// A rig whose pool has one slab, which was reserved for `Home` and can never be given back.
template <class Rig, side Home>
struct fully_reserved : Rig {
  static constexpr std::size_t limit = std::size_t{32} << 20U;
  using pooled = pool<policy_t<Rig>>;

  fully_reserved() {
    policy.reserve(limit, Home);
    if (Home == side::host) {
      values.emplace(1, policy);
    } else {
      data.emplace(1, policy);
    }
  }

  pooled policy{Rig::policy, {.limit = limit}};
  std::optional<vector<int, pooled>> values;
  std::optional<buffer<int, pooled>> data;
};

template <class Rig>
void serves_any_block(Rig& rig) {
  struct alignas(4096) page {
    int first;
  };
  for (const std::size_t count : {100U, 100U, 1000000U}) {
    auto values = counting_vector(count, rig.policy);
    auto data = counting_buffer(count, rig.policy);
    add_to(rig, values, 1);
    add_to(rig, values, 1, 3U, 5U);
    add_to(rig, data, 2);
    CHECK(bool{contents(values) == raised(counting(count, 1), 3, 5, 1)});
    const auto some = data.map(read_only, 7, 3);
    CHECK(bool{contents(data) == counting(count, 2)});
    CHECK(contents(some) == counting(3, 9));

    buffer<int, policy_t<Rig>> unwritten{count, rig.policy};
    vector<int, policy_t<Rig>> unsent(count, 0, rig.policy);
    seam::fill(unwritten, 0);
    static_cast<void>(unwritten.map(overwrite));
    static_cast<void>(lend(unsent, overwrite));
    CHECK(bool{contents(unwritten) == std::vector<int>(count)});
    CHECK(bool{contents(unsent) == std::vector<int>(count)});

    vector<page, policy_t<Rig>> pages(2, page{42}, rig.policy);
    buffer<page, policy_t<Rig>> on_device{2, rig.policy};
    seam::copy(lend(pages, read_only), on_device);
    const auto mapped = on_device.map(read_only);
    CHECK(mapped[1].first == 42);
    const auto loan = lend(pages, read_only);
    for (const page* const address : {std::as_const(pages).data(), loan.data(), mapped.data()}) {
      CHECK(detail::address_of(address) % alignof(page) == 0);
    }
  }
  CHECK(rig.policy.stats().bytes_held == Rig::limit);
  CHECK(rig.policy.stats().upstream_allocations == 1);
}

template <class Rig>
void a_full_reserve_serves_both_sides() {
  {
    fully_reserved<Rig, side::host> rig;
    serves_any_block(rig);
  }
  fully_reserved<Rig, side::device> rig;
  serves_any_block(rig);
}

}  // namespace seam::test
