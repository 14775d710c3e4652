#pragma once

// On CUDA and HIP nothing is freed beside a channel's kernel, so freed memory must be used again.
// The source that includes this has defined `rigs`, a tuple.
#include <catch2/catch_template_test_macros.hpp>

#include <cstddef>
#include <set>
#include <type_traits>

#include <seam/seam.hpp>

#include "helpers.hpp"

namespace seam::test::channels {

/// Allocates a buffer, and frees it.
template <class Policy>
const void* address_of_new(const Policy& policy, std::size_t bytes) {
  buffer<std::byte, Policy> data{bytes, policy};
  return lend(data, read_only).data();
}

TEMPLATE_LIST_TEST_CASE("one buffer at a time takes few blocks beside a kernel", "[channel]",
                        rigs) {
  TestType rig;
  auto line = open(rig, 1, plan::echo);
  rig.with_other_policies([&](const auto& other) {
    constexpr std::size_t unit = 4096;
    std::set<const void*> blocks;
    for (int round = 0; round < 16; ++round) blocks.insert(address_of_new(other, unit));
    CHECK(blocks.size() == 1);
    // One block for each doubling, whether the sizes grow or jump about.
    for (std::size_t i = 1; i <= 64; ++i) blocks.insert(address_of_new(other, i * unit));
    for (std::size_t i = 1; i <= 64; ++i) {
      blocks.insert(address_of_new(other, (i * 37 % 64 + 1) * unit));
    }
    CHECK(blocks.size() == 7);
    CHECK(echoed(line, 1) == 1);
  });
}

TEMPLATE_LIST_TEST_CASE("small buffers that stay leave a large block free", "[channel]", rigs) {
  TestType rig;
  const auto line = open(rig, 1, plan::echo);
  rig.with_other_policies([&](const auto& other) {
    const void* const large_block = address_of_new(other, 1 << 20);
    const buffer<std::byte, std::decay_t<decltype(other)>> stays{16, other};
    CHECK(address_of_new(other, 1 << 20) == large_block);
  });
}

TEMPLATE_LIST_TEST_CASE("a block is used again only after its work", "[channel]", rigs) {
  TestType rig;
  using policy_type = decltype(rig.policy);
  const auto first = policy_type::on_device(0);
  const auto second = policy_type::on_device(0);
  const auto line = open(rig, 1, plan::echo);
  const void* address = nullptr;
  {
    buffer<int, policy_type> earlier{1024, first};
    address = lend(earlier, read_only).data();
    fill(earlier, -1);
  }
  buffer<int, policy_type> later{1024, second};
  REQUIRE(lend(later, read_only).data() == address);
  fill(later, 0);
  second.finish();
  first.finish();
  CHECK(later.map(read_only)[1023] == 0);
}

#if defined(SEAM_WITH_STANDIN_CUDA) || defined(SEAM_WITH_STANDIN_HIP)

TEMPLATE_LIST_TEST_CASE("policies and channels come and go beside a kernel in the same memory",
                        "[channel]", rigs) {
  TestType rig;
  using policy_type = decltype(rig.policy);
  const auto line = open(rig, 1, plan::echo);
  const auto work = [] {
    const auto other = policy_type::on_device(0);
    buffer<int, policy_type> data{1 << 16, other};
    fill(data, 0x01020304);
    CHECK(data.map(read_only)[9] == 0x01020304);
    const vector<int, policy_type> container(1 << 20, other);
    channel<small, small, policy_type> brief{other, 2, patient};
    TestType::launch_on(other.queue(), brief.device_end(), plan::echo);
    CHECK(echoed(brief, 3) == 3);
  };
  const auto allocations = [] {
    return standin::live_handles("device_memory|pinned_memory|imported_pointer");
  };
  work();
  const long after_first = allocations();
  for (int round = 0; round < 3; ++round) work();
  CHECK(allocations() == after_first);
}

#endif

}  // namespace seam::test::channels
