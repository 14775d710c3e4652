#pragma once

#include <string>

#include <catch2/catch_test_macros.hpp>

#include <seam/testing/detail/async_copies.hpp>
#include <seam/testing/detail/blocks.hpp>
#include <seam/testing/detail/boxes.hpp>
#include <seam/testing/detail/buffers.hpp>
#include <seam/testing/detail/containers.hpp>
#include <seam/testing/detail/copies.hpp>
#include <seam/testing/detail/ordering.hpp>
#include <seam/testing/detail/other_data.hpp>
#include <seam/testing/detail/streams.hpp>
#include <seam/testing/rig.hpp>

namespace seam::testing {

/// Registers with Catch2 (3.3 or later) the tests that every policy must pass, and returns true.
/// They are tagged `[conformance]`, `[name]` and `more_tags`. Call it at namespace scope:
///
///     const bool registered = seam::testing::conformance_suite<my_rig>("my_policy");
template <conformance_rig Rig>
bool conformance_suite(const std::string& name, const std::string& more_tags = "") {
  using namespace detail;
  const std::string tags = "[conformance][" + name + "]" + more_tags;
  const auto add = [&](void (*test)(), const char* title) {
    const std::string full_title = name + ": " + title;
    REGISTER_TEST_CASE(test, full_title, tags);
  };
  add(buffer_round_trips<Rig>, "a buffer goes to a kernel and back");
  add(ranges_leave_their_neighbours<Rig>, "a range leaves its neighbours alone");
  add(conflicts_are_refused<Rig>, "conflicting guards are refused");
  add(overlapping_readers_end_in_any_order<Rig>, "overlapping readers end in any order");
  add(sizes_are_checked<Rig>, "sizes are checked and zero is legal");
  add(guards_move_and_unwind<Rig>, "guards move and unwind");
  add(an_overwrite_carries_no_other_data<Rig>, "an overwrite carries no other allocation's data");
  add(guards_outlive_their_owners<Rig>, "guards outlive their owner and the policy");
  add(vector_round_trips<Rig>, "a vector goes to a kernel and back");
  add(vector_parts_are_lent_together<Rig>, "parts of a vector are lent together");
  add(vectors_keep_their_policy<Rig>, "vectors take their policy along");
  add(standard_containers_work<Rig>, "the standard containers work");
  add(addresses_lead_to_their_allocation<Rig>, "an address leads to its allocation");
  add(foreign_frees_are_refused<Rig>, "a foreign or double free is refused");
  add(copies_follow_the_queue<Rig>, "copies follow the queue");
  add(the_hosts_side_may_be_the_policys_memory<Rig>, "a copy's host side may be a vector or a map");
  add(loans_take_copies_and_fills<Rig>, "a loan takes copies and fills");
  add(fills_take_any_element<Rig>, "a fill takes any element");
  add(later_guards_follow_async_copies<Rig>, "later guards follow asynchronous copies");
  add(async_copies_outlive_both_sides<Rig>, "an asynchronous copy outlives both its sides");
  add(boxes_move_only_their_elements<Rig>, "a box moves only its elements");
  add(blocks_move_in_the_order_of_their_indices<Rig>, "blocks move in the order of their indices");
  add(buffers_are_sources_and_targets_of_tiles<Rig>, "buffers are sources and targets of tiles");
  add(files_are_sources_and_targets<Rig>, "files are sources and targets");
  add(chunks_have_their_history<Rig>, "chunks have their history, and a kernel sets their length");
  add(small_chunks_move_in_groups<Rig>, "small chunks may move in groups, and stay apart");
  add(random_use_agrees_with_a_model<Rig>, "random use agrees with a model");
  add(threads_share_a_policy<Rig>, "threads share a policy");
  add(a_wait_blocks_only_its_own_memory<Rig>, "a wait blocks only its own memory");
  if constexpr (adopting_backend<policy_t<Rig>>) {
    add(existing_host_memory_is_shared<Rig>, "existing host memory is shared");
  }
  if constexpr (has_queue<Rig>) {
    add(the_host_waits_for_loans<Rig>, "the host waits for conflicting loans");
    add(a_map_passes_other_work<Rig>, "a map does not wait for other work");
    add(async_calls_pass_a_stalled_queue<Rig>, "asynchronous calls pass a stalled queue");
    add(a_free_comes_after_the_work<Rig>, "a free comes after the work");
  }
  return true;
}

}  // namespace seam::testing
