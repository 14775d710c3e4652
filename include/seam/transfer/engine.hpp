#pragma once

#include <concepts>

#include <seam/transfer/device_transfer.hpp>
#include <seam/transfer/transfer.hpp>
#include <seam/transfer/transfer_queue.hpp>

namespace seam {

/// Carries out the copies of scratchpads. Copies of an engine share their state, so that several
/// pads can use one.
///
/// `submit(job)` takes a transfer, and sees to it that `job.complete()` is called exactly once, on
/// any thread, before or after it returns, and without any further call from the pad. Transfers may
/// complete in any order. If `submit` throws, it has not taken the transfer, which then fails with
/// that exception. It may be called from several threads at once, and from within `complete`.
///
/// An engine may add any of the following, which are called only after `submit` has returned. The
/// transfer that they are given may have completed since, but it is not reused during the call.
///
/// - `bool withdraw(job) noexcept` gives back, without completing it, a transfer that has not
///   started. Without it, a submitted request cannot be cancelled.
/// - `void assist(job) noexcept` is called by a thread that is about to sleep until `job` is
///   complete. It may do some or all of the work.
/// - `bool order_queue_after(job)` makes later work on the policy's queue follow the pull `job`,
///   without waiting for it, and lets that work go ahead if the pull fails. It may return true only
///   after `open_slot`. Without it, or when it returns false, lending a pending pull waits.
/// - `queue()` names the queue that the engine was made for. A pad on any other queue does not call
///   `order_queue_after`.
///
/// `complete` may call `submit`, so hold no lock while you complete a transfer, and do not complete
/// one from a driver's callback. `withdraw` is called under the pad's lock, so it must complete
/// nothing. The pad holds back a copy until those that it depends on are complete.
template <class E, class Transfer = transfer>
concept engine = std::copy_constructible<E> && requires(E& e, Transfer& job) { e.submit(job); };

}  // namespace seam
