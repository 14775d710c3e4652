#pragma once

#include <cstddef>
#include <numeric>
#include <seam/seam.hpp>
#include <string>
#include <type_traits>
#include <vector>

#include "scenarios.hpp"

namespace faults {

/// Three buffers of `count` numbers share room for two. One stays, and the others take turns in the
/// same memory. Only the first that leaves may get pinned host memory.
template <class Rig>
void more_than_fits(trial& t, Rig& rig, std::size_t count) {
  const std::size_t each = count * sizeof(int);
  const auto policy = t.step("open", [&] {
    return seam::spilling{rig.policy(), {.budget = 2 * each, .pinned_limit = each}};
  });
  using buffer = seam::buffer<int, std::remove_const_t<decltype(policy)>>;
  auto source = t.step("make a source", [&] { return std::vector<int>(count); });
  std::iota(source.begin(), source.end(), 0);
  auto host = t.step("make a target", [&] { return std::vector<int>(count); });
  buffer stays = t.step("allocate", [&] { return buffer{count, policy}; });
  buffer plain = t.step("allocate another", [&] { return buffer{count, policy}; });
  buffer backed = t.step("back a third", [&] { return buffer{seam::backed_by, source, policy}; });
  const auto add_one = [&](buffer& data) {
    launch(rig, t.step("lend", [&] { return seam::lend(data, seam::read_write); }), policy.queue());
    t.expect(policy.stats().held_bytes <= 2 * each, "what it holds of the budget");
  };

  t.step("copy from a backed buffer", [&] { seam::copy(backed, stays); });
  t.step("copy on the device", [&] { seam::copy(stays, plain); });
  add_one(backed);
  auto mapped = t.step("map a spilled buffer", [&] { return plain.map(seam::read_write); });
  for (int& value : mapped) value += 100;
  t.step("unmap", [&] { mapped.unmap(); });
  add_one(stays);
  t.step("prefetch", [&] { return seam::prefetch(plain); });
  add_one(plain);
  t.step("copy from a spilled buffer", [&] { seam::copy(backed, host); });
  t.expect(counts_from(host, 1), "a copy of what was written back");

  t.step("evict all", [&] { policy.evict_all(); });
  t.expect(policy.stats().held_bytes == 0, "what it holds after evict_all");
  expect_count(t, stays, 1, "map the buffer that stayed");
  expect_count(t, plain, 101, "map the buffer that left twice");
  t.expect(counts_from(source, 0), "the backed buffer's source");
  add_one(backed);  // It then dies with a fetch and a kernel queued.
}

template <class Rig>
void sweep_spilling(const std::string& name, Rig& rig, std::size_t count = length) {
  sweep(name, [&](trial& t) { more_than_fits(t, rig, count); }, [&] { rig.settle(); });
}

}  // namespace faults
