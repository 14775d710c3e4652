#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include <seam/memory/detail/copy_index.hpp>
#include <seam/memory/detail/intrusive_list.hpp>
#include <seam/memory/detail/timeline.hpp>

namespace seam::detail {

class copy_workers;

/// Work on a queue that a copy must follow, whatever the queue's driver.
struct queue_mark {
  void* line = nullptr;
  ticket work = 0;
  /// Whether the work is over. With `blocking` it waits for that.
  bool (*reach)(void* line, ticket work, bool blocking) = nullptr;
};

/// Who carries out a copy once its turn has come.
enum class run_by : unsigned char {
  worker,  ///< One of `copy_workers`, or a thread that waits for the copy.
  engine,  ///< A staging engine, which calls `copy_schedule::finish`.
  caller,  ///< Only a thread that waits for it or asks after it.
};

/// One asynchronous copy or map. Whoever makes it fills in the public members, and then gives it to
/// the `copy_schedule`. This class alone only waits for its marks.
class copy_job : public std::enable_shared_from_this<copy_job> {
 public:
  copy_job() = default;
  copy_job(const copy_job&) = delete;
  copy_job& operator=(const copy_job&) = delete;
  virtual ~copy_job() = default;

  /// Makes the job follow `work`, and records the fence for that. Call it on the user's thread.
  template <driver D>
  void follow(timeline<D>& line, ticket work) {
    if (line.passed(work)) return;
    line.mark(work);
    marks_[mark_count_++] = {&line, work, [](void* erased, ticket awaited, bool blocking) {
                               auto& of = *static_cast<timeline<D>*>(erased);
                               return blocking ? (of.wait(awaited), true) : of.poll(awaited);
                             }};
  }

  /// After `copy_schedule::enter`: whether it has to wait for another copy.
  [[nodiscard]] bool has_predecessors() const noexcept { return !earlier_.empty(); }

  run_by runner = run_by::caller;
  std::array<byte_use, 2> uses{};  ///< What it reads and writes. An empty use stands for none.
  /// False for a map, whose claim keeps later work away, so that nothing has to find it.
  bool is_followed = true;
  /// The block whose queue can wait for this copy in the host's place, if any.
  const void* orderable_on = nullptr;
  /// That block's queue, if the copy's use of its host side begins only once the device gets that
  /// far; and the same if that use is over when the device's part is.
  const void* host_use_starts_on = nullptr;
  const void* host_use_ends_on = nullptr;

  /// The host's sides, such as a temporary vector or a file. The user's handle ends them.
  std::vector<std::shared_ptr<const void>> kept_ends;
  /// Policies, engines and freed buffers. The user's handle ends these too, because a thread that
  /// copies must neither end its own engine nor use the user's queue.
  std::vector<std::shared_ptr<const void>> kept_memory;

 protected:
  /// The work of the first `follow` that left a mark, or 0.
  [[nodiscard]] ticket followed_work() const noexcept { return marks_[0].work; }

 private:
  friend class copy_schedule;
  friend class copy_order;
  friend class copy_workers;

  /// Does the copy, or gives it to the engine.
  virtual void run() {}
  /// Tells the target that it was not written, or not all of it.
  virtual void spoil_target() noexcept {}

  // These three are for a job that an engine runs.

  /// Copies on this thread too, until the engine has finished the job.
  virtual void help() noexcept {}
  /// Gives it to the engine now, to follow its marks on the device. With `behind_all` it follows
  /// all the work on its queue instead.
  virtual void start_early([[maybe_unused]] bool behind_all) {}
  /// Makes later work on the queue wait for it. False if it is over or has failed.
  virtual bool hold_queue() { return false; }

  enum class stage : unsigned char { blocked, behind_device, runnable, running, done };

  /// An earlier copy of the same bytes. It is also a link in that copy's list of successors.
  struct predecessor {
    std::shared_ptr<copy_job> job;
    bool wrote = false;           // If so, its failure is the successor's too.
    const void* block = nullptr;  // Where the two meet, if both use those bytes on the device.
    copy_job* successor = nullptr;
    predecessor* next = nullptr;
  };

  using watch_list = std::multimap<std::pair<void*, ticket>, copy_job*>;

  // The schedule's lock guards the rest.
  stage stage_ = stage::blocked;
  std::uint64_t sequence_ = 0;
  std::vector<predecessor> earlier_;
  std::size_t first_open_ = 0;  // Those before this one are done.
  std::size_t blockers_ = 0;
  predecessor* successors_ = nullptr;
  std::array<queue_mark, 2> marks_{};
  std::size_t mark_count_ = 0;
  unsigned holds_ = 0;     // Threads that are inside one of its calls, which keep it from ending.
  bool started_ = false;   // The engine has it.
  bool finished_ = false;  // Nothing is left to copy.
  bool ordered_ = false;   // The queue waits for it.
  bool told_ = false;      // The user has heard of its failure.
  std::exception_ptr failure_;
  std::thread::id thread_;  // While `run` is in progress.
  copy_workers* workers_ = nullptr;
  list_links<copy_job> links_;
  std::optional<watch_list::iterator> watched_;

 public:
  /// A job is in at most one such list at a time.
  using list = intrusive_list<copy_job, &copy_job::links_>;
};

}  // namespace seam::detail
