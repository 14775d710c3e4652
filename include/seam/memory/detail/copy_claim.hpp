#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <seam/memory/detail/loan_claim.hpp>
#include <seam/memory/detail/loan_extension.hpp>
#include <seam/memory/device_slice.hpp>

namespace seam::detail {

/// The device's hold on a region for one copy or fill. A region that is part of a loan needs no
/// claim of its own. Destroying this without `finish` assumes that work is still on the queue.
template <driver D>
class copy_claim {
 public:
  copy_claim() = default;

  /// An engine runs a pull or a push on a queue of its own, which must wait for `fence()`. Any
  /// other kind runs on the policy's queue.
  /// @throws coherence_error, error
  copy_claim(const region<D>& part, access_mode mode, claim_kind kind, source_site where = {})
      : part_{part} {
    if (part.already_claimed) return;
    if (part.lent) {
      if (array_watch::any()) wait_for_pads(bytes_in(*part.target, part.change(mode, {})), mode);
      // Work of the same loan may be on its queues already.
      for_each_other_queue([](auto& own, const auto& other) { own.join(other); });
      driver_traits<D>::join_side_queues(device());
      driver_traits<D>::order(device());
      return;
    }
    const bool by_engine = kind == claim_kind::pull || kind == claim_kind::push;
    loan_ = begin_buffer_loan(*part.target, part.change(mode, where), kind,
                              by_engine ? finished_claim<D> : queued_loan<D>, !by_engine);
    if (!by_engine) return;
    line().mark(loan_.after);
    const side to = kind == claim_kind::pull ? side::device : side::host;
    driver_traits<D>::engine_copies(device(), memory(), to, part.bytes);
  }

  [[nodiscard]] D& device() const noexcept { return part_.target->owner.driver; }
  [[nodiscard]] typename D::memory& memory() const noexcept { return part_.target->memory; }

  /// The fence behind the earlier work on the region, or nothing if that is known to be over.
  [[nodiscard]] std::optional<typename D::fence> fence() const {
    return line().fence_behind(loan_.after);
  }

  /// The same for a copy that an engine makes in this claim's place. It records that fence first.
  [[nodiscard]] std::optional<typename D::fence> mark_earlier_work() {
    if (idle()) return std::nullopt;
    const ticket work = part_.lent || enqueued_ ? line().now() : loan_.after;
    line().mark(work);
    return line().fence_behind(work);
  }

  void write(std::size_t at, std::span<const std::byte> from) {
    const bool was_idle = idle();
    enqueued_ = true;
    if (driver_traits<D>::write(device(), memory(), part_.offset + at, from, was_idle)) {
      enqueued_ = !was_idle;
    }
  }

  void read(std::size_t at, std::span<std::byte> into) {
    if (idle()) return device().read(memory(), part_.offset + at, into, true);
    line().drain([&] { device().read(memory(), part_.offset + at, into, false); });
  }

  /// Notes that work was put on the queue through `device()`.
  void enqueued() noexcept { enqueued_ = true; }

  /// Ends the hold after a copy or fill on the queue.
  void finish() {
    if (!enqueued_) loan_.claim.end_with(finished_claim<D>);
    loan_.claim.end();
    if (enqueued_ && part_.already_claimed)
      return line().finish();  // That claim ends with no work pending.
    if (!enqueued_ || !part_.lent) return;
    driver_traits<D>::order(device());
    for_each_other_queue([](auto& own, const auto& other) { own.fork(other); });
    driver_traits<D>::fork_side_queues(device());
  }

  /// Ends an engine's hold, if there is one. Its copy is over, or else `queue_follows` it.
  void release(bool queue_follows) noexcept {
    if (queue_follows) loan_.claim.end_with(queued_loan<D>);
    loan_.claim = {};
  }

 private:
  [[nodiscard]] timeline<D>& line() const noexcept { return part_.target->owner.line; }

  template <class Visit>
  void for_each_other_queue([[maybe_unused]] Visit visit) const {
    if constexpr (extends_loans<D>) {
      loan_extension<D>::for_each_queue(*part_.target, part_.offset, part_.bytes,
                                        [&](const auto& other) { visit(device(), other); });
    }
  }

  [[nodiscard]] bool idle() const {
    return !part_.lent && !enqueued_ && line().marked(loan_.after) && line().poll(loan_.after);
  }

  region<D> part_;
  buffer_loan loan_;
  bool enqueued_ = false;
};

}  // namespace seam::detail
