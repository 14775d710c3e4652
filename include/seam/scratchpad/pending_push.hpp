#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <stdexcept>
#include <utility>

#include <seam/scratchpad/detail/job_handle.hpp>
#include <seam/scratchpad/tile.hpp>

namespace seam {

/// A push or a write-back that may still be in flight. If it fails or is cancelled, the request
/// holds the tile until `reclaim`. Letting the request die does not stop the copy, but a failure
/// then goes to the error handler as a lost write.
///
/// On an empty request, every member but `valid` throws `std::invalid_argument`.
template <class T, std::size_t Rank, backend B>
class pending_push {
 public:
  /// An empty request.
  pending_push() = default;

  /// Whether it is not empty, as it is after a successful `get` or `reclaim`.
  [[nodiscard]] bool valid() const noexcept { return hold_.valid(); }
  /// Whether `get` would return or throw at once.
  [[nodiscard]] bool ready() const { return hold_.job().over(); }

  /// Waits until the array holds the data. This thread may carry out the copy itself.
  /// @throws what the copy threw; error if it was cancelled.
  void wait() {
    detail::tile_job& job = hold_.job();
    hold_.pad().wait(job);
    check(job);
  }

  /// Like `wait`, but returns false if the copy is not over within `limit`.
  template <class Rep, class Period>
  [[nodiscard]] bool wait_for(const std::chrono::duration<Rep, Period>& limit) {
    detail::tile_job& job = hold_.job();
    if (!hold_.pad().wait_for(job, limit)) return false;
    check(job);
    return true;
  }

  /// Like `wait`, and leaves the request empty unless it throws.
  void get() {
    wait();
    hold_.drop();
  }

  /// Stops the copy, after which `reclaim` gives the tile. Returns false, and changes nothing, if
  /// the copy has started or the engine cannot take it back.
  bool cancel() {
    detail::tile_job& job = hold_.job();
    if (!hold_.pad().cancel_push(job)) return false;
    acknowledge(job);
    return true;
  }

  /// Waits, and gives back the tile of a push that failed or was cancelled, with its edits.
  /// @throws std::invalid_argument if the push succeeded.
  [[nodiscard]] tile<T, Rank, B> reclaim() {
    detail::tile_job& job = hold_.job();
    hold_.pad().wait(job);
    if (job.is(detail::job_phase::succeeded)) {
      throw std::invalid_argument{"the push succeeded, so it has no tile to give back; pull it"};
    }
    handle entry{hold_.pad(), hold_.pad().reclaim(job)};
    entry.mark_unsaved();
    hold_.drop();
    return detail::internals::make<tile<T, Rank, B>>(shape_, std::move(entry));
  }

 private:
  friend detail::internals;
  using handle = detail::job_handle<T, Rank, B>;

  pending_push(const tile_shape<Rank>& shape, handle&& hold) noexcept
      : shape_{shape}, hold_{std::move(hold)} {
    hold_.mark_unsaved_always();
  }

  void check(detail::tile_job& job) {
    acknowledge(job);
    job.check();
  }

  // The caller has now seen the outcome. After a write-back it still has the tile, so this request
  // need not report a lost write. After a failed push the request has the tile, until `reclaim`.
  void acknowledge(const detail::tile_job& job) noexcept {
    job.kind == detail::job_kind::write_back ? hold_.mark_saved() : hold_.mark_unsaved();
  }

  tile_shape<Rank> shape_;
  handle hold_;
};

}  // namespace seam
