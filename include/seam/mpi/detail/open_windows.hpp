#pragma once

#include <mpi.h>

#include <atomic>
#include <list>
#include <memory>
#include <mutex>

#include <seam/memory/detail/array_watch.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/mpi/detail/check.hpp>
#include <seam/platform/modules.hpp>

namespace seam::detail {

/// Closes the windows that are still open as `MPI_Finalize` begins. MPICH may abort at such a
/// window, and Open MPI may hang at one that is locked.
///
/// Closing is collective, so all ranks need one order. First come the windows that were left during
/// unwinding, in that order, because a rank that did not throw has closed them in it. Then come
/// those of living arrays, the newest first.
class open_windows {
 public:
  /// One window. Its array and this list own it together.
  struct entry {
    MPI_Win window = MPI_WIN_NULL;
    MPI_Comm ranks = MPI_COMM_NULL;
    array_bytes whole;  ///< The array, as its pads name it.
    std::atomic<bool> closed{false};
    open_windows* listed_in = nullptr;  ///< Each shared library may have a list of its own.
    std::list<std::shared_ptr<entry>>::iterator place;
  };

  static std::shared_ptr<entry> add(MPI_Win window, MPI_Comm ranks, const array_bytes& whole) {
    auto made = std::make_shared<entry>();
    made->window = window;
    made->ranks = ranks;
    made->whole = whole;
    static auto& all = *new open_windows;  // Outlives every static array.
    made->listed_in = &all;
    const std::lock_guard lock{all.mutex_};
    if (!all.hooked_) all.hook_finalize();
    all.hooked_ = true;
    made->place = all.living_.insert(all.living_.begin(), made);
    return made;
  }

  /// Closes the window of an array that is ending.
  static void close(entry& ending) noexcept {
    open_windows& all = *ending.listed_in;
    {
      const std::lock_guard lock{all.mutex_};
      all.living_.erase(ending.place);
    }
    free_handles(ending);
  }

  /// Leaves the window of an array that is ending to `MPI_Finalize`.
  static void leave(entry& ending) noexcept {
    open_windows& all = *ending.listed_in;
    const std::lock_guard lock{all.mutex_};
    all.left_.splice(all.left_.end(), all.living_, ending.place);
  }

 private:
  /// `MPI_Finalize` starts by deleting the attributes of `MPI_COMM_SELF`, while MPI still works.
  void hook_finalize() {
    keep_loaded(reinterpret_cast<const void*>(&close_all));
    int key = MPI_KEYVAL_INVALID;
    check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, close_all, &key, nullptr),
              "MPI_Comm_create_keyval");
    check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, this), "MPI_Comm_set_attr");
    check_mpi(MPI_Comm_free_keyval(&key), "MPI_Comm_free_keyval");  // The attribute keeps it.
  }

  static int close_all(MPI_Comm /*self*/, int /*key*/, void* list, void* /*state*/) {
    auto& all = *static_cast<open_windows*>(list);
    std::list<std::shared_ptr<entry>> living;
    std::list<std::shared_ptr<entry>> left;
    {
      const std::lock_guard lock{all.mutex_};
      living.swap(all.living_);
      left.swap(all.left_);
    }
    // The pads of living arrays may have copies in flight.
    for (const auto& each : living) {
      copies().part_with(each->whole, nullptr);
      wait_for_pads(each->whole, access_mode::read_write);
    }
    for (const auto& each : left) free_handles(*each);
    for (const auto& each : living) free_handles(*each);
    return MPI_SUCCESS;
  }

  static void free_handles(entry& open) noexcept {
    const char* const during = "destroying a distributed_array";
    open.closed = true;
    report_failure_of([&] {
      check_mpi(MPI_Win_unlock_all(open.window), "MPI_Win_unlock_all", during);
      check_mpi(MPI_Win_free(&open.window), "MPI_Win_free", during);
      check_mpi(MPI_Comm_free(&open.ranks), "MPI_Comm_free", during);
    });
  }

  std::mutex mutex_;
  std::list<std::shared_ptr<entry>> living_;
  std::list<std::shared_ptr<entry>> left_;
  bool hooked_ = false;
};

}  // namespace seam::detail
