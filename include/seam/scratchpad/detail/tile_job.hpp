#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>
#include <thread>

#include <seam/memory/detail/guard.hpp>
#include <seam/memory/detail/intrusive_list.hpp>
#include <seam/memory/error.hpp>
#include <seam/memory/error_handler.hpp>

namespace seam::detail {

inline constexpr std::size_t no_slot = SIZE_MAX;

enum class job_kind : unsigned char {
  pull,
  blank_pull,  ///< A pull that fetches nothing.
  push,
  write_back,
  push_elsewhere,
};

/// From `succeeded` on, the job is over.
enum class job_phase : unsigned char { queued, submitted, succeeded, failed, cancelled, starved };

[[noreturn]] inline void throw_scratch_full(std::size_t index) {
  throw scratch_full{"cannot pull tile " + std::to_string(index) +
                     ": every slot of the scratchpad is held by a tile, a pull or a guard; push or "
                     "drop a tile first, or give the pad more slots"};
}

/// Tells the error handler that the edits of a tile never reached the array.
inline void report_lost_write(std::size_t index, const std::exception_ptr& cause) noexcept {
  report_failure_of([&] {
    const std::string lost = "the edits of tile " + std::to_string(index) + " are lost";
    if (!cause) throw error{lost + "; push, write back or drop a tile before it ends"};
    try {
      std::rethrow_exception(cause);
    } catch (const std::exception& failure) {
      throw error{lost + ", because its push failed and was not tried again: " + failure.what()};
    }
  });
}

/// Tells the error handler of a pull that failed, whose failure no wait has thrown.
inline void report_lost_read(std::size_t index, const std::exception_ptr& cause) noexcept {
  report_failure_of([&] {
    const std::string lost = "the pull of tile " + std::to_string(index) +
                             " failed, and nobody called get() or wait() to learn of it";
    try {
      std::rethrow_exception(cause);
    } catch (const std::exception& failure) {
      throw error{lost + ": " + failure.what()};
    }
  });
}

/// One request. A pull lives on as the record of the tile that it brought, which is called an
/// entry. The pad's lock guards everything that is not atomic.
struct tile_job : guard_owner {
  tile_job() = default;
  tile_job(const tile_job&) = delete;
  tile_job& operator=(const tile_job&) = delete;
  virtual ~tile_job() = default;

  /// Records the fences that another thread would need to carry the job out, since only the user's
  /// thread may enqueue on the user's queue. A job that is `held_back` is submitted by any thread.
  virtual void record_fences(bool held_back) = 0;

  [[nodiscard]] bool is_entry() const noexcept { return kind <= job_kind::blank_pull; }
  [[nodiscard]] bool over() const noexcept {
    return phase.load(std::memory_order_acquire) >= job_phase::succeeded;
  }
  [[nodiscard]] bool is(job_phase wanted) const noexcept {
    return phase.load(std::memory_order_acquire) == wanted;
  }

  /// Throws why a job that is over did not succeed.
  void check() {
    if (is(job_phase::succeeded)) return;
    excused.store(true, std::memory_order_relaxed);
    if (is(job_phase::failed)) std::rethrow_exception(failure);
    if (is(job_phase::starved)) throw_scratch_full(index);
    throw error{"the push of tile " + std::to_string(index) +
                " was cancelled; reclaim() its tile to push or drop it"};
  }

  std::size_t index = 0;
  std::size_t slot = no_slot;
  std::uint64_t sequence = 0;
  job_kind kind = job_kind::pull;
  std::atomic<job_phase> phase{job_phase::succeeded};
  std::atomic<bool> accepted{false};    ///< The engine's `submit` has returned.
  bool resident = false;                ///< Later pulls of `index` may share this entry.
  std::atomic<std::thread::id> runner;  ///< The thread that is in its `run`, if any.
  std::atomic<bool> blank{false};  ///< Of an entry: its slot still holds what an earlier tile left.
  bool lent_early = false;         ///< A kernel is queued behind this pull.
  std::atomic<bool> excused{false};  ///< Of a pull: the error handler need not hear of its failure.
  bool unsaved = false;       ///< A push carries edits, or an entry's write-back of them failed.
  bool discarded = false;     ///< To be reused as soon as nothing pins it.
  std::uint32_t pins = 0;     ///< Threads that refer to it without the lock or a handle.
  std::uint32_t holders = 0;  ///< Handles.
  std::atomic<std::uint32_t> pushes{0};  ///< Of an entry: those in flight that read its slot.
  std::uint64_t last_use = 0;            ///< Of an entry: the sequence of its latest job.
  std::exception_ptr failure;

  tile_job* entry = nullptr;        ///< Of a push: the tile it reads.
  tile_job* successor = nullptr;    ///< Of an entry: the pull that gets its slot next.
  tile_job* predecessor = nullptr;  ///< Of an entry: the entry whose slot it is waiting for.
  tile_job* blocker = nullptr;      ///< The earlier job whose part of the array it needs.
  tile_job* next_alike = nullptr;

  list_links<tile_job> turn;  ///< Among a blocker's followers, the ready jobs or the spare ones.
  list_links<tile_job> age;   ///< Among the jobs in use, in the order of their sequence.
  list_links<tile_job> rest;  ///< Among the entries that nobody holds.
  intrusive_list<tile_job, &tile_job::turn> followers;
};

using job_list = intrusive_list<tile_job, &tile_job::turn>;

}  // namespace seam::detail
