#pragma once

#include "support/testing.hpp"

namespace seam::test {

/// The same rig, with `tracked<checked<pool<Policy>>>` as its policy.
template <class Rig>
using nested = adapted<adapted<adapted<Rig, pool>, checked>, tracked>;

/// The policy's own engine reaches the device's memory past every adaptor. The outermost one is
/// `tracked`, which must still count the bytes.
template <class Rig>
void tiles_pass_through_adaptors() {
  Rig rig;
  const auto in = counting(5000);
  std::vector<int> out(in.size());
  const tiling<1> tiles{{in.size()}, {300}};
  for_each_tile(
      rig.policy, tile_input{std::span{in}, tiles}, tile_output{std::span{out}, tiles},
      [&](auto& from, auto& to) { rig.add(lend(to, overwrite), lend(from, read_only), 3); });
  CHECK(out == counting(in.size(), 3));
  CHECK(rig.policy.stats().bytes_to_device == 20000);
  CHECK(rig.policy.stats().bytes_to_host == 20000);
}

}  // namespace seam::test
