#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <type_traits>

#include <seam/memory/detail/owning_view.hpp>
#include <seam/mpi/detail/window.hpp>
#include <seam/shape/size.hpp>
#include <seam/transfer/box_source.hpp>

namespace seam {

/// A dense array whose consecutive shares lie on the ranks of a communicator. Any rank can pull and
/// push any tile of it. The owners need no matching call, but MPI may hold a copy back until they
/// are inside an MPI call, such as `synchronize`.
///
/// Construction, `synchronize` and destruction are collective. Between two calls of `synchronize`,
/// an element that one rank writes must not be touched by another. `MPI_Finalize` frees an array
/// that is still alive, which can then only be destroyed.
///
/// Pads of the array and pads of `local()` follow what seam writes to either on this rank. A failed
/// MPI call is an `error` at the request's wait. Elements may need an alignment of 8 bytes at most.
///
/// **Progress.** Over TCP, Open MPI and MPICH both hold copies back, so a pull from a rank that
/// computes for 3 s can take 3 s. MPI allows the same within one machine. Never let an owner wait
/// for another rank's copy by other means than MPI. To bound the delay, call `MPI_Iprobe` now and
/// then during long work, or turn on MPI's progress thread (MPICH: `MPIR_CVAR_ASYNC_PROGRESS=1`).
///
/// **Memory.** Ranks on one machine usually keep their shares in `/dev/shm`, which has 64 MiB in a
/// Docker container unless `--shm-size` says more. It needs room for those shares, a sixteenth
/// more, and 1 MiB. Such ranks take their pages in the constructor, so that the next array sees
/// what is left. Before Linux 5.14 they cannot, and arrays that fit only one at a time end in
/// `SIGBUS`.
///
/// **Exceptions.** A rank that is unwinding cannot know whether the others will join it, so it
/// leaves its array for `MPI_Finalize` to free. To get the memory back sooner, catch inside the
/// array's scope. If only some ranks have thrown, call `MPI_Abort`, because the others are waiting
/// in their next collective call.
///
/// Open MPI 4.1 can give the windows of disjoint communicators the same memory, if they are made at
/// the same time. seam avoids that for a communicator on one machine. Where several communicators
/// span machines and share one, make their arrays one after another.
template <class T>
class distributed_array {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>,
                "seam: a distributed array's elements must be trivially copyable, and not const");
  static_assert(alignof(T) <= 8, "seam: MPI aligns a window to 8 bytes only");

 public:
  using element_type = T;  ///< The element.

  /// `count` elements, not initialised. Shares are equal multiples of `granule`, such as a row or a
  /// band of tiles, so the last ranks may have fewer or none. Every rank gives the same values.
  /// @throws std::invalid_argument if `granule` is 0, `ranks` is null, or the ranks disagree.
  /// @throws out_of_memory on every rank, if any rank's share does not fit.
  /// @throws std::bad_array_new_length; error if MPI fails or is not running.
  distributed_array(size_arg count, MPI_Comm ranks, size_arg granule = 1)
      : size_{count},
        window_{std::make_shared<detail::mpi_window>(count, detail::bytes_of<T>(count),
                                                     granule_bytes(count, granule), ranks, this)} {}

  distributed_array(const distributed_array&) = delete;
  distributed_array& operator=(const distributed_array&) = delete;

  /// The elements on all ranks together.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// This rank's share.
  /// @throws error after `MPI_Finalize`.
  [[nodiscard]] std::span<T> local() & {
    return {reinterpret_cast<T*>(window_->local().data()), window_->local().size() / sizeof(T)};
  }

  /// The share of a temporary keeps the array alive.
  /// @throws error after `MPI_Finalize`.
  [[nodiscard]] detail::owning_view<std::span<T>, std::shared_ptr<void>> local() && {
    return {local(), window_};
  }

  /// The place in the whole array of `local()`'s first element.
  [[nodiscard]] std::size_t local_offset() const noexcept {
    return window_->local_offset() / sizeof(T);
  }

  /// Waits for all ranks, and shows each what the others have written to their shares or have
  /// pushed. It first waits for the copies of this rank's pads, which then forget their tiles.
  /// @throws error
  void synchronize() { window_->synchronize(); }

  /// For `box_source`: true unless MPI runs with `MPI_THREAD_MULTIPLE`.
  [[nodiscard]] bool single_threaded() const noexcept { return !window_->any_thread(); }

  /// For `box_source`: copies a box from the ranks that hold it.
  /// @throws error if MPI fails, or does not allow this thread to call it.
  void read(const strided_box& box, std::byte* first) const { window_->get(box, first); }

  /// For `box_source`: copies a box to the ranks that hold it, and waits until it is there.
  /// @throws error if MPI fails, or does not allow this thread to call it.
  void write(const strided_box& box, const std::byte* first) { window_->put(box, first); }

 private:
  static std::size_t granule_bytes(std::size_t count, std::size_t granule) {
    if (granule == 0)
      throw std::invalid_argument{"distributed_array's granule is 0; give 1 or more"};
    return detail::bytes_of<T>(std::min(granule, count));
  }

  std::size_t size_;
  std::shared_ptr<detail::mpi_window> window_;
};

static_assert(box_source<distributed_array<float>>);

}  // namespace seam
