// Kernels that stay inside a pooled block, and hidden ones that write one element past it.
// scripts/gpu-check runs both under compute-sanitizer, which must report only the hidden ones.
#include "support/cuda_rig.hpp"
#include "support/testing.hpp"

#include <catch2/catch_template_test_macros.hpp>

namespace seam::test::pool_overrun {

// The block is a little smaller than one that was just freed, and lies between two live ones, so a
// pool that reused or shared an allocation would hide the overrun.
template <class Policy>
void add_one_to_a_block(const Policy& upstream, std::size_t elements_past_the_end) {
  constexpr std::size_t count = 1001;
  const pool memory{upstream};
  const auto before = counting_buffer(count, memory);
  static_cast<void>(counting_buffer(count + 1, memory));
  auto block = counting_buffer(count, memory);
  const auto after = counting_buffer(count, memory);
  {
    const auto from = counting_buffer(count + elements_past_the_end, upstream);
    const auto source = lend(from, read_only);
    const auto target = lend(block, overwrite);
    launch_add(upstream.queue(), target.data(), source.data(), source.size(), 1);
  }
  CHECK(contents(block) == counting(count, 1));
}

TEMPLATE_TEST_CASE("a kernel fills a pooled block", "[cuda]", cuda_device_rig, cuda_pinned_rig,
                   cuda_managed_rig, cuda_gdr_rig) {
  add_one_to_a_block(TestType{}.policy, 0);
}

TEMPLATE_TEST_CASE("a kernel overruns a pooled block", "[.]", cuda_device_rig, cuda_pinned_rig,
                   cuda_managed_rig, cuda_gdr_rig) {
  add_one_to_a_block(TestType{}.policy, 1);
}

}  // namespace seam::test::pool_overrun
