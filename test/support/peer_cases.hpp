#pragma once

// Copies between the devices of a stand-in runtime.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "standin/control.hpp"
#include "support/testing.hpp"

namespace seam::test {

/// Peer access stays on for the whole program, so this takes devices that no other test opens.
template <class Policy>
void a_device_with_too_many_peers_copies_through_the_host() {
  const standin::scoped_machine machine{{.devices = 4, .most_peers = 1}};
  auto first = counting_buffer(64, Policy::on_device(0));
  auto second = counting_buffer(64, Policy::on_device(2));
  buffer<int, Policy> target{64, Policy::on_device(3)};
  seam::fill(first, 5);
  CHECK(route_of(first, target).route == copy_route::peer);

  const route_info crowded = route_of(second, target);
  CHECK(crowded.route == copy_route::host);
  CHECK_THAT(crowded.reason, Catch::Matchers::ContainsSubstring("no more peers"));
  seam::copy(second, target);
  CHECK(contents(target) == counting(64));
  seam::copy(first, target);
  CHECK(contents(target) == std::vector<int>(64, 5));
  copy_async(second, target).wait();
  CHECK(contents(target) == counting(64));
}

}  // namespace seam::test
