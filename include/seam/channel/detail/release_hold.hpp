#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <new>
#include <thread>
#include <utility>

#include <seam/memory/error.hpp>
#include <seam/platform/process_wide.hpp>

// CUDA and HIP wait for every kernel on the device when memory is freed. A channel's kernel waits
// for the host, so the two would wait for each other. Such calls are held back until the last
// channel is gone. The rule covers the whole process, because pinned memory belongs to all devices.
namespace seam::detail {

struct held_release {
  void (*run)(held_release*) noexcept = nullptr;  // It deletes the entry too.
  held_release* next = nullptr;
};

/// Held memory of one kind, which later requests may take. See `reusable`.
struct held_shelf : held_release {
  const void* kind = nullptr;
};

struct held_releases {
  static constexpr const char* name = "held releases";
  std::mutex mutex;
  std::size_t holds = 0;
  held_release* first = nullptr;
  held_release* shelves = nullptr;  // Each is a `held_shelf`.
  std::atomic<std::size_t> calls_under_way{0};
};

/// Whether any release is waiting for the last hold to end.
inline bool has_held_releases() noexcept {
  held_releases& all = process_wide<held_releases>();
  const std::lock_guard lock{all.mutex};
  return all.first != nullptr || all.shelves != nullptr;
}

/// Runs `call`, which waits for the device, unless there is a hold. If there is, it runs `instead`
/// under the lock.
template <class Call, class Instead>
void unless_held(Call&& call, Instead&& instead) {
  held_releases& all = process_wide<held_releases>();
  {
    const std::lock_guard lock{all.mutex};
    if (all.holds != 0) return instead(all);
    ++all.calls_under_way;
  }
  struct counted {
    ~counted() { --count; }
    std::atomic<std::size_t>& count;
  } const under_way{all.calls_under_way};
  call();
}

/// Skips `call` if there is a hold.
template <class Call>
void unless_held(Call&& call) {
  unless_held(call, [](held_releases& /*all*/) {});
}

/// Runs `release` now, or when the last hold ends. Without the memory to note it, it never runs.
template <class Release>
void release_or_hold(Release release) noexcept {
  struct entry : held_release {
    Release release;
  };
  unless_held(release, [&](held_releases& all) {
    const auto run = [](held_release* held) noexcept {
      release_or_hold(static_cast<entry*>(held)->release);  // There may be a new hold by now.
      delete static_cast<entry*>(held);
    };
    if (auto* const made = new (std::nothrow) entry{{run, all.first}, release}) all.first = made;
  });
}

/// Runs `call`, which waits for the device or must be undone by one that does.
/// @throws unsupported if there is a hold. `problem` is its message.
template <class Call>
void run_or_refuse(const char* problem, Call&& call) {
  unless_held(call, [&](held_releases& /*all*/) { throw unsupported{problem}; });
}

/// Throws if there is a hold, because unpinning waits for the device and cannot be held back.
inline void check_can_pin() {
  run_or_refuse(
      "unpinning this memory would wait for a channel's kernel; pin it before device_end() is "
      "called, and keep it pinned until the channel is closed",
      [] {});
}

/// While one of these lives, seam makes no call that waits for the whole device.
class release_hold {
 public:
  /// Lets the calls that have begun finish, so that they cannot come to wait for the new kernel.
  release_hold() noexcept {
    {
      const std::lock_guard lock{all_.mutex};
      ++all_.holds;
    }
    while (all_.calls_under_way != 0) std::this_thread::yield();
  }

  release_hold(const release_hold&) = delete;
  release_hold& operator=(const release_hold&) = delete;

  ~release_hold() {
    std::unique_lock lock{all_.mutex};
    if (--all_.holds != 0 || kernel_remains_) return;
    held_release* const releases = std::exchange(all_.first, nullptr);
    held_release* const shelves = std::exchange(all_.shelves, nullptr);
    lock.unlock();
    run_all(releases);
    run_all(shelves);
  }

  /// Says that the kernel has not returned, so that the releases are left to the next hold.
  void kernel_remains() noexcept { kernel_remains_ = true; }

 private:
  static void run_all(held_release* due) noexcept {
    while (due != nullptr) {
      held_release* const each = std::exchange(due, due->next);
      each->run(each);
    }
  }

  held_releases& all_ = process_wide<held_releases>();
  bool kernel_remains_ = false;
};

}  // namespace seam::detail
