#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <memory>

#include <seam/memory/detail/loan_claim.hpp>
#include <seam/memory/device_slice.hpp>
#include <seam/runtime/detail/after_capture.hpp>
#include <seam/runtime/detail/recording_list.hpp>

namespace seam::detail {

/// What a recording does with a block of this driver.
template <driver D>
inline constexpr recorded_ops recorded_block{
    [](void* erased) {
      keep_address(*static_cast<block<D>*>(erased));
      return pin_block(*static_cast<block<D>*>(erased));
    },
    [](void* erased, const handover& change, claim_kind kind) -> guard {
      auto& target = *static_cast<block<D>*>(erased);
      return begin_buffer_loan(target, change, kind, queued_loan<D>).claim;
    },
    [](void* erased) -> void* { return static_cast<block<D>*>(erased)->owner.driver.queue(); }};

/// How the graphs of `seam::capture` learn which memory they use. The ownership table calls it for
/// every CUDA and HIP policy. It has no state: the process's `recording_list` holds that.
class graph_observer {
 public:
  /// The number of the last capture that has begun. A new loan notes it, so that its end can tell
  /// which graphs were captured while it was held.
  static std::uint64_t last_capture() noexcept { return recordings().last_begun(); }

  /// Called before work that runs now. @throws unsupported if it conflicts with recorded work.
  template <driver D>
  static void refuse_if_recorded(block<D>& target, const handover& change) {
    if (const auto open = recordings().of_this_thread()) open->refuse_if_recorded(&target, change);
  }

  /// Refuses a map of a captured policy's buffer: it would happen once, and not at each launch.
  template <driver D>
  static void map_begins(block<D>& target) {
    if (recordings().of_this_thread()) driver_traits<D>::check_queue(target.owner.driver);
  }

  /// Makes each launch take a loan again that began on a captured queue. False if the capture is
  /// the user's own, whose launches seam does not see.
  template <driver D>
  static bool record_loan(block<D>& target, const handover& change) {
    const auto graph = recording_of(target);
    if (graph && target.changes_hands) {
      throw unsupported{
          "a graph cannot lend a tile again, because its slot passes to other tiles; lend the tile "
          "before the capture, and keep that loan while you launch"};
    }
    if (graph) add_loan(*graph, target, change);
    return graph != nullptr;
  }

  /// Called before a copy on the device. If either queue is being captured, the copy is recorded,
  /// and each launch must lend both of its ends.
  template <driver From, driver To>
  static void record_copy(const region<From>& from, const region<To>& to, source_site where,
                          std::predicate auto crosses_devices) {
    if (!recordings().any_open()) return;
    const handover read = from.change(access_mode::read_only, where);
    const handover written = to.change(access_mode::read_write, where);
    const bool source_captured = driver_traits<From>::capturing(from.target->owner.driver);
    const bool target_captured = driver_traits<To>::capturing(to.target->owner.driver);
    if (!source_captured && !target_captured) {
      refuse_if_recorded(*from.target, read);
      return refuse_if_recorded(*to.target, written);
    }
    const auto graph = source_captured ? recording_of(*from.target) : recording_of(*to.target);
    if (!graph) return;
    if ((from.lent && !source_captured) || (to.lent && !target_captured)) {
      throw unsupported{
          "a graph cannot take a loan again whose stream is not captured; end it, and copy the "
          "buffer itself"};
    }
    if (crosses_devices()) return;  // The driver is about to refuse the copy.
    if (!from.lent) add_loan(*graph, *from.target, read);
    if (!to.lent) add_loan(*graph, *to.target, written);
  }

  /// Called before a user's loan ends. True if it is a buffer's, and its queue is being captured.
  template <driver D>
  static bool loan_ends(block<D>& target, claim_id id) {
    if (last_capture() != 0) {
      block_lock lock{target.mutex};
      const claim loan = target.claims[id];
      lock.unlock();
      auto& root = driver_traits<D>::root(target.owner.driver);
      leave_to_graphs(target, loan, [&](void* queue) { return root.works_on(queue); });
    }
    if (target.home == side::host || !target.owner.is_capturing()) return false;
    if (!recording_of(target)) note_users_graph(target);
    return true;
  }

  /// Called before a loan ends, for each queue that `also_on` added to it.
  template <driver D>
  static void queue_leaves_loan(block<D>& target, const claim& loan, const void* queue) {
    leave_to_graphs(target, loan, [=](void* captured) { return captured == queue; });
  }

  /// Runs the steps that a capture of the domain's queue has put off, if that capture is over.
  template <driver D>
  static void resume(domain<D>& owner) noexcept {
    if (!any_step_after_capture()) return;
    run_steps_after_capture(owner.driver.queue(), [&] { return owner.is_capturing(); });
  }

  /// Called when a policy's last handle has gone. True if a capture keeps it from ending now.
  template <driver D>
  static bool puts_off_end(domain<D>& owner) noexcept {
    if (!owner.kept_.empty() && owner.is_capturing()) {
      // The user's graph uses those blocks, and nothing is left to say when it no longer does.
      static std::atomic<domain<D>*> last_kept_for_good{nullptr};
      owner.kept_for_good_before_ = last_kept_for_good.exchange(&owner);
      return true;
    }
    owner.destroy_spares();
    if (owner.can_wait(owner.retired_.work()) && owner.cache().can_end()) return false;
    after_capture(owner.driver.queue(), [&owner] { domain<D>::shut_down(&owner); });
    return true;
  }

 private:
  /// The recording of the capture that the block's queue is in; null in the user's own capture.
  /// The other end of a copy may be of a policy that has no streams.
  template <driver D>
  static std::shared_ptr<recording> recording_of([[maybe_unused]] block<D>& target) {
    if constexpr (is_observed<D>) {
      return recordings().of_captured(target.owner.driver.queue());
    } else {
      return nullptr;
    }
  }

  template <driver D>
  static void add_loan([[maybe_unused]] recording& graph, [[maybe_unused]] block<D>& target,
                       [[maybe_unused]] const handover& change) {
    if constexpr (is_observed<D>) graph.add(&target, recorded_block<D>, change, claim_kind::loan);
  }

  /// Hands a loan that is about to end to the graphs that were captured during it, on a queue that
  /// `covers` accepts. Their kernels may use its pointer, so from now on each launch must lend it.
  template <driver D, std::predicate<void*> Covers>
  static void leave_to_graphs(block<D>& target, const claim& loan, Covers covers) {
    // A graph cannot keep the user's memory alive, wait for a container's results, or keep a tile.
    const bool repeatable =
        target.home == side::device && (!target.adopted || target.keeper) && !target.changes_hands;
    for (const auto& graph : recordings().begun_after(loan.last_capture, covers)) {
      repeatable ? graph->add(&target, recorded_block<D>, loan.change, claim_kind::outer_loan)
                 : graph->lose(loan);
    }
  }
};

}  // namespace seam::detail
