#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <utility>

#include <seam/scratchpad/detail/job_handle.hpp>
#include <seam/scratchpad/tile.hpp>

namespace seam {

/// A pull that may still be in flight. It holds the slot already; letting it die gives that up,
/// and a failure that no wait has thrown then goes to the error handler.
/// On an empty request, every member but `valid` and `shape` throws `std::invalid_argument`.
template <class T, std::size_t Rank, backend B>
class pending_tile {
 public:
  /// An empty request.
  pending_tile() = default;

  /// Whether it is not empty, as it is after `get` or a successful `cancel`.
  [[nodiscard]] bool valid() const noexcept { return hold_.valid(); }
  /// The geometry of the tile that is coming.
  [[nodiscard]] const tile_shape<Rank>& shape() const noexcept { return shape_; }
  /// Whether `get` would return or throw at once.
  [[nodiscard]] bool ready() const { return hold_.job().over(); }

  /// Waits for the copy, which this thread may carry out itself.
  /// @throws what the copy threw; scratch_full if the push that it queued behind kept its slot.
  void wait() const { hold_.wait(); }

  /// Like `wait`, but returns false if the copy is not over within `limit`.
  template <class Rep, class Period>
  [[nodiscard]] bool wait_for(const std::chrono::duration<Rep, Period>& limit) const {
    detail::tile_job& job = hold_.job();
    if (!hold_.pad().wait_for(job, limit)) return false;
    job.check();
    return true;
  }

  /// Waits and gives the tile. The request is empty afterwards, even if this throws.
  /// @throws what `wait` throws.
  [[nodiscard]] tile<T, Rank, B> get() {
    handle taken = std::move(hold_);
    taken.wait();
    return detail::internals::make<tile<T, Rank, B>>(shape_, std::move(taken));
  }

  /// Gives up the request and its slot. Returns false, and changes nothing, if the copy has started
  /// or the engine cannot take it back.
  bool cancel() {
    detail::tile_job& job = hold_.job();
    if (!hold_.pad().cancel_pull(job)) return false;
    hold_.forget();
    return true;
  }

 private:
  friend detail::internals;
  using handle = detail::job_handle<T, Rank, B>;

  pending_tile(const tile_shape<Rank>& shape, handle&& hold) noexcept
      : shape_{shape}, hold_{std::move(hold)} {}

  [[nodiscard]] const handle& internal() const noexcept { return hold_; }

  tile_shape<Rank> shape_;
  handle hold_;
};

/// Lends a tile that may not have arrived. If the source is host memory and the engine can, it puts
/// the policy's queue behind the copy and returns at once. Only a failure of the device can then
/// spoil the tile: `get` throws it, or else the error handler is told. Any other source may fail to
/// be read, so this waits for it.
/// @throws what `pending_tile::wait` and lending a buffer throw.
template <class T, std::size_t Rank, backend B, access_tag A>
[[nodiscard]] auto lend(pending_tile<T, Rank, B>& pending, A access,
                        source_site where = source_site::here()) {
  const auto& hold = detail::internals::of(pending);
  detail::tile_job& job = hold.job();
  const bool may_fail = detail::internals::of(hold.pad().source).access.may_fail();
  if (may_fail || !hold.pad().order_queue_after(job)) hold.wait();
  return hold.lend(access, pending.shape().size(), where);
}

}  // namespace seam
