#pragma once

#include <algorithm>
#include <cstddef>

#include <catch2/catch_test_macros.hpp>

#include <seam/testing/detail/sample_data.hpp>
#include <seam/testing/rig.hpp>

namespace seam::testing::detail {

/// Each guard ends with nothing written, as when an exception passes.
template <class Rig>
void an_overwrite_carries_no_other_data() {
  using ints = buffer<int, policy_t<Rig>>;
  constexpr std::size_t count = 4096;
  static constexpr int secret = 0x5EC4E7;
  Rig rig;
  const auto write_secret = [](ints& into) {
    const auto mapped = into.map(overwrite);
    std::ranges::fill(mapped, secret);
  };
  const auto is_clean = [](const auto& data) {
    return std::ranges::count(contents(data), secret) == 0;
  };
  ints other{count, rig.policy};
  auto data = counting_buffer(count, rig.policy);

  write_secret(other);
  rig.policy.finish();
  static_cast<void>(data.map(overwrite));
  CHECK(is_clean(data));

  static_cast<void>(data.map(overwrite));
  rig.policy.finish();
  static_cast<void>(other.map(read_only));
  static_cast<void>(data.map_async(overwrite));
  CHECK(is_clean(data));

  // Under a pool, these two have the same block.
  write_secret(other);
  rig.policy.finish();
  other = ints{rig.policy};
  other = ints{count, rig.policy};
  fill(other, 1);
  static_cast<void>(other.map(overwrite));
  CHECK(is_clean(other));

  {
    vector<int, policy_t<Rig>> earlier(count, secret, rig.policy);
    static_cast<void>(lend(earlier, read_only));
  }
  auto values = counting_vector(count, rig.policy);
  static_cast<void>(lend(values, overwrite));
  CHECK(is_clean(values));
}

}  // namespace seam::testing::detail
