#pragma once

#include <mutex>
#include <thread>

#include <seam/memory/detail/intrusive_list.hpp>
#include <seam/platform/process_wide.hpp>
#include <seam/scratchpad/detail/tile_job.hpp>

namespace seam::detail {

/// The copies that this thread is in the middle of.
inline thread_local unsigned copies_on_this_thread = 0;

/// Notes that this thread is about to sleep until a job is over. A user's `box_source` may wait for
/// any pad while it carries out a copy, so waits can form a cycle, across pads and threads too.
class blocked_thread {
 public:
  explicit blocked_thread(const tile_job& awaited) noexcept : awaited_{awaited} {
    const std::lock_guard lock{all_.mutex};
    const blocked_thread* last = this;
    while (last != nullptr && !deadlocks_) {
      const std::thread::id runner = last->awaited_.runner;
      deadlocks_ = runner == id_;
      last = all_.threads.front();
      while (last != nullptr && last->id_ != runner) last = last->links_.next;
    }
    if (!deadlocks_) all_.threads.push(*this);
  }

  blocked_thread(const blocked_thread&) = delete;
  blocked_thread& operator=(const blocked_thread&) = delete;

  ~blocked_thread() {
    const std::lock_guard lock{all_.mutex};
    all_.threads.remove(*this);
  }

  /// Whether the job cannot end before this thread goes on.
  [[nodiscard]] bool deadlocks() const noexcept { return deadlocks_; }

 private:
  list_links<blocked_thread> links_;

  struct registry {
    static constexpr const char* name = "blocked threads";
    std::mutex mutex;
    intrusive_list<blocked_thread, &blocked_thread::links_> threads;
  };

  registry& all_ = process_wide<registry>();
  const tile_job& awaited_;
  std::thread::id id_ = std::this_thread::get_id();
  bool deadlocks_ = false;
};

}  // namespace seam::detail
