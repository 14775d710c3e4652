#include "reaper.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <new>
#include <set>
#include <thread>
#include <utility>

#include <seam/memory/error_handler.hpp>
#include <seam/platform/fork.hpp>

#include "device.hpp"

namespace seam::python {
namespace {

class reaper {
 public:
  struct allocation {
    std::shared_ptr<void> memory;
    int ordinal;
  };

  reaper() {
    std::thread{[this] { work(); }}.detach();
  }

  /// Takes over a list, which needs no memory and so cannot fail.
  void take(std::list<allocation>& dropped) noexcept {
    // Python switches threads this often anyway, so a caller that holds the GIL freezes nobody.
    constexpr std::chrono::milliseconds longest_wait{5};
    if (made_in_.inherited()) {  // A forked child has neither the thread nor the GPU.
      static_cast<void>(new (std::nothrow) std::list<allocation>(std::move(dropped)));
      return;
    }
    std::unique_lock lock{mutex_};
    due_.splice(due_.end(), dropped);
    if (stopped_ || std::exchange(busy_, true)) return;
    changed_.notify_all();
    changed_.wait_for(lock, longest_wait, [this] { return !busy_; });
  }

  void wait(bool stop) {
    if (made_in_.inherited()) return;
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [this] { return !busy_; });
    stopped_ = stopped_ || stop;
  }

 private:
  [[noreturn]] void work() {
    for (std::unique_lock lock{mutex_};; changed_.notify_all()) {
      changed_.wait(lock, [this] { return busy_; });
      std::list<allocation> due = std::exchange(due_, {});
      lock.unlock();
      // If there is no memory left to wait with, or the device is lost, the free must still happen.
      detail::failure_of([&] {
        std::set<int> idle;
        for (const allocation& each : due) {
          if (idle.insert(each.ordinal).second) wait_for_gpu(each.ordinal);
        }
      });
      due.clear();
      lock.lock();
      busy_ = !due_.empty();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<allocation> due_;
  bool busy_ = false;
  bool stopped_ = false;
  detail::process_stamp made_in_;
};

std::atomic<reaper*> started_reaper{nullptr};

}  // namespace

std::shared_ptr<void> freed_by_reaper(std::shared_ptr<void> memory, DLDevice device) {
  if (device.device_type == kDLCPU) return memory;
  static reaper* const only = started_reaper = new reaper;
  void* const address = memory.get();
  std::list<reaper::allocation> one{{std::move(memory), device.device_id}};
  return {address, [one = std::move(one)](void* /*address*/) mutable { only->take(one); }};
}

void wait_for_reaper() {
  if (reaper* const started = started_reaper) started->wait(false);
}

void stop_reaper() {
  if (reaper* const started = started_reaper) started->wait(true);
}

}  // namespace seam::python
