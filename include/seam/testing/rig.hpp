#pragma once

#include <concepts>

#include <seam/seam.hpp>

namespace seam::testing {

/// A policy and one kernel, for the conformance suite. Each test makes a new rig, whose constructor
/// may call Catch2's `SKIP` if the hardware is missing.
///
/// - `policy` is the policy under test. The policies of two rigs must compare unequal.
/// - `add(to, from, amount)` enqueues `to[i] = from[i] + amount` on two loans of `int`, which may
///   be one and the same. It takes loans of any adaptor over the policy, from any thread.
/// - `hold()`, if present, stalls the queue, and returns the function that lets it go on; that is
///   called from another thread. It may skip the test.
/// - `require_threads()`, if present, skips the test if the runtime cannot take several threads.
template <class Rig>
concept conformance_rig = std::default_initializable<Rig> && backend<decltype(Rig::policy)>;

namespace detail {

/// The type of a rig's policy.
template <class Rig>
using policy_t = decltype(Rig::policy);

/// A rig that can stall its queue.
template <class Rig>
concept has_queue = requires(Rig& rig) { rig.hold(); };

/// Lends `data`, or a range of it, and adds `amount` to each element with the rig's kernel. Throws
/// what `lend` and the rig throw.
template <class Rig, class Data, class... Range>
void add_to(Rig& rig, Data& data, int amount, Range... range) {
  const auto loan = lend(data, read_write, range...);
  rig.add(loan, loan, amount);
}

}  // namespace detail

/// The same rig, with an adaptor on its policy.
template <class Rig, template <class> class Adaptor>
struct adapted : Rig {
  /// The adaptor, over the policy of `Rig`.
  Adaptor<detail::policy_t<Rig>> policy{Rig::policy};
};

}  // namespace seam::testing
