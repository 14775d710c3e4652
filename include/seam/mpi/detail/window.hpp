#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>

#include <seam/memory/detail/array_watch.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/mpi/detail/allocate_window.hpp>
#include <seam/mpi/detail/check.hpp>
#include <seam/mpi/detail/open_windows.hpp>
#include <seam/mpi/detail/share_relay.hpp>
#include <seam/platform/fork.hpp>
#include <seam/shape/strided_box.hpp>

namespace seam::detail {

/// Bytes dealt out to the ranks in consecutive shares, open to one-sided access for all its life.
class mpi_window {
 public:
  /// Shares are whole multiples of `unit`. `count` is the user's argument, for messages. `array` is
  /// the object that pads have as their source.
  mpi_window(std::size_t count, std::size_t bytes, std::size_t unit, MPI_Comm ranks,
             const void* array)
      : any_thread_{mpi_allows_threads("making a distributed_array")},
        whole_{object_bytes(array, 0, bytes)} {
    if (ranks == MPI_COMM_NULL)
      throw std::invalid_argument{
          "distributed_array's ranks is MPI_COMM_NULL; make the array only on the communicator's "
          "members"};
    check_mpi(MPI_Comm_dup(ranks, &ranks_), "MPI_Comm_dup");
    try {
      open(bytes, unit,
           "a distributed_array with count " + std::to_string(count) + " (" +
               std::to_string(bytes) + " bytes)");
      relay_.emplace(object_bytes(array, local_offset_, local_.size()), host_bytes(local_));
      entry_ = open_windows::add(window_, ranks_, whole_);
    } catch (...) {
      if (window_ != MPI_WIN_NULL) MPI_Win_free(&window_);
      MPI_Comm_free(&ranks_);
      throw;
    }
  }

  mpi_window(const mpi_window&) = delete;
  mpi_window& operator=(const mpi_window&) = delete;

  /// Freeing is collective, so a rank that is unwinding alone would wait for ever. It leaves the
  /// window to `MPI_Abort` or `MPI_Finalize`.
  ~mpi_window() {
    if (made_in_.inherited() || entry_->closed) return;
    const bool unwinding = std::uncaught_exceptions() > exceptions_;
    unwinding ? open_windows::leave(*entry_) : open_windows::close(*entry_);
  }

  [[nodiscard]] std::span<std::byte> local() const {
    require_open("using the share of a distributed_array");
    return local_;
  }

  [[nodiscard]] std::size_t local_offset() const noexcept { return local_offset_; }

  [[nodiscard]] bool any_thread() const noexcept { return any_thread_; }

  void synchronize() const {
    const char* const during = "synchronizing a distributed_array";
    require_open(during);
    // To this rank's pads it is a write of everything, since any element may change.
    const announced_access all{whole_, access_mode::read_write};
    check_mpi(MPI_Win_sync(window_), "MPI_Win_sync", during);
    check_mpi(MPI_Barrier(ranks_), "MPI_Barrier", during);
    check_mpi(MPI_Win_sync(window_), "MPI_Win_sync", during);
  }

  void get(const strided_box& box, std::byte* first) const {
    move(box, pulling, [&](std::size_t at, int bytes, int rank, MPI_Aint there) {
      check_mpi(MPI_Get(first + at, bytes, MPI_BYTE, rank, there, bytes, MPI_BYTE, window_),
                "MPI_Get", pulling);
    });
  }

  void put(const strided_box& box, const std::byte* first) const {
    move(box, pushing, [&](std::size_t at, int bytes, int rank, MPI_Aint there) {
      check_mpi(MPI_Put(first + at, bytes, MPI_BYTE, rank, there, bytes, MPI_BYTE, window_),
                "MPI_Put", pushing);
    });
  }

 private:
  static constexpr std::size_t largest_call = std::size_t{1} << 30;  // MPI counts in `int`.
  static constexpr std::size_t alignment = 64;
  static constexpr const char* pulling = "pulling from a distributed_array";
  static constexpr const char* pushing = "pushing to a distributed_array";

  void require_open(const char* during) const {
    if (!entry_->closed) return;
    throw error{std::string{during} + " needs MPI, which has ended; do it before MPI_Finalize"};
  }

  void open(std::size_t bytes, std::size_t unit, const std::string& array) {
    int rank = 0;
    const int count = size_of(ranks_);
    check_mpi(MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
    check_mpi(MPI_Comm_rank(ranks_, &rank), "MPI_Comm_rank");

    const std::size_t units = bytes == 0 ? 0 : (bytes - 1) / unit + 1;
    share_ =
        round_up(units, static_cast<std::size_t>(count)) / static_cast<std::size_t>(count) * unit;
    if (!all_agree(bytes, ranks_) || !all_agree(share_, ranks_)) {
      throw std::invalid_argument{"the ranks disagree on the size or the shares of " + array +
                                  "; give all the same element type, count and granule"};
    }
    local_offset_ = std::min(bytes, static_cast<std::size_t>(rank) * share_);
    const std::size_t mine = std::min(share_, bytes - local_offset_);

    // Shares may lie back to back in shared memory, where an odd size would misalign the next.
    void* const base = allocate_window(round_up(mine, alignment), array, ranks_, window_);
    local_ = {static_cast<std::byte*>(base), mine};
    check_mpi(MPI_Win_set_errhandler(window_, MPI_ERRORS_RETURN), "MPI_Win_set_errhandler");
    check_mpi(MPI_Win_lock_all(MPI_MODE_NOCHECK, window_), "MPI_Win_lock_all");
  }

  /// Starts every row, cut where it crosses into another share, and then waits once for each rank.
  template <class Start>
  void move(const strided_box& box, const char* during, Start&& start) const {
    require_open(during);
    if (!any_thread_ && std::this_thread::get_id() != owner_) {
      throw error{std::string{during} +
                  " on another thread than the one that made it needs MPI_THREAD_MULTIPLE; "
                  "ask MPI_Init_thread for that level, or give the pad an mpi_engine and use it on "
                  "that thread"};
    }
    std::size_t offset = box.array_offset;
    try {
      for (std::size_t row = 0; row < box.rows; ++row) {
        for (std::size_t done = 0; done < box.row_bytes;) {
          offset = box.array_offset + row * box.array_pitch + done;
          const std::size_t bytes =
              std::min(std::min(box.row_bytes - done, share_ - offset % share_), largest_call);
          start(row * box.slot_pitch + done, static_cast<int>(bytes),
                static_cast<int>(offset / share_), static_cast<MPI_Aint>(offset % share_));
          done += bytes;
        }
      }
    } catch (...) {
      MPI_Win_flush_all(window_);  // The rows that did start still refer to the slot.
      throw;
    }
    for (std::size_t rank = box.array_offset / share_; rank <= offset / share_; ++rank) {
      check_mpi(MPI_Win_flush(static_cast<int>(rank), window_), "MPI_Win_flush", during);
    }
  }

  process_stamp made_in_;
  bool any_thread_;
  array_bytes whole_;
  std::optional<share_relay> relay_;
  std::shared_ptr<open_windows::entry> entry_;
  std::thread::id owner_ = std::this_thread::get_id();
  int exceptions_ = std::uncaught_exceptions();
  MPI_Comm ranks_ = MPI_COMM_NULL;
  MPI_Win window_ = MPI_WIN_NULL;
  std::size_t share_ = 0;
  std::size_t local_offset_ = 0;
  std::span<std::byte> local_;
};

}  // namespace seam::detail
