#pragma once

#include <cstddef>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <seam/testing/detail/sample_data.hpp>
#include <seam/testing/rig.hpp>

namespace seam::testing::detail {

/// Takes blocks from the host, across the device and back, each time in another order.
template <class Rig>
void blocks_move_in_the_order_of_their_indices() {
  constexpr std::size_t blocks = 32;
  constexpr std::size_t length = 3;
  std::vector<std::size_t> odd;
  std::vector<std::size_t> reversed;
  for (std::size_t i = 0; i < blocks / 2; ++i) {
    odd.push_back((10 * i + 1) % blocks);
    reversed.push_back(blocks - 2 - 2 * i);
  }
  Rig rig;
  const std::vector<int> store = counting(blocks * length, 1000);
  auto first = counting_buffer(store.size(), rig.policy);
  auto second = counting_buffer(store.size(), rig.policy);
  std::vector<int> back(store.size(), -1);
  const auto upload = copy_async(indexed(store, reversed, length), indexed(first, odd, length));
  add_to(rig, first, 1);
  {
    const auto loan = lend(indexed(second, reversed, length), overwrite);
    seam::copy(indexed(first, odd, length), indexed(loan, reversed, length));
    CHECK_THROWS_AS(seam::copy(indexed(first, odd, length), indexed(second, reversed, length)),
                    coherence_error);
  }
  seam::copy(indexed(second, reversed, length), indexed(back, reversed, length));

  std::vector<int> on_device = counting(store.size());
  std::vector<int> on_host(store.size(), -1);
  for (std::size_t i = 0; i < store.size(); ++i) {
    if (i / length % 2 == 0) on_device[i] = on_host[i] = store[i] + 1;
  }
  CHECK(contents(second) == on_device);
  CHECK(back == on_host);
}

}  // namespace seam::testing::detail
