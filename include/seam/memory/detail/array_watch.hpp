#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>

#include <seam/memory/access.hpp>
#include <seam/memory/detail/array_bytes.hpp>
#include <seam/memory/detail/copy_order.hpp>
#include <seam/memory/detail/spin_lock.hpp>
#include <seam/platform/fork.hpp>
#include <seam/platform/process_wide.hpp>

// A scratchpad keeps copies of parts of an array, and reads and writes that array in the
// background. So it watches the array, and whatever else in seam uses an array announces that:
// `wait_for_pads` as it begins, and `after_write` as it ends. Both may take a pad's lock, so the
// caller must hold neither that nor a block's. While nothing is watched, neither takes a lock.
namespace seam::detail {

/// An access to an array, as it is announced to the array's watchers.
struct access_notice {
  array_bytes bytes;
  bool writes = false;  ///< Its copies of those bytes are out of date.
  bool waits = false;   ///< It must finish its own transfers that conflict before it returns.
};

/// The base of a watcher: its `on_access` is called for every access to one array, in whichever
/// shared library of the process that is made.
class array_watch {
 public:
  array_watch(const array_watch&) = delete;
  array_watch& operator=(const array_watch&) = delete;

  /// Whether the process has any watcher. This test is all that a program without pads pays.
  [[nodiscard, gnu::always_inline]] static bool any() noexcept {
    return process_wide<table>().watchers.load(std::memory_order_acquire) != 0;
  }

  /// False if nobody watches the array. It may be true although nobody does.
  [[nodiscard]] static bool may_exist_on(const array_id& id) noexcept {
    return list_of(id).first.load(std::memory_order_acquire) != nullptr;
  }

  /// Tells every watcher of the bytes but `except`. Returns false if any has a transfer in flight
  /// that conflicts.
  static bool tell_all(const access_notice& notice, const array_watch* except) noexcept {
    return !any() || tell_listed(notice, except);
  }

  /// Whether another watcher listens to some of the same bytes.
  [[nodiscard]] bool has_company() const noexcept { return company_ != 0; }

 protected:
  array_watch() = default;
  ~array_watch() = default;

  /// With `listen` false, `on_access` is never called, and the watcher can only ask whether another
  /// watches the same bytes.
  void start_watching(const array_bytes& bytes, bool listen) noexcept {
    watched_ = bytes;
    listens_ = listen;
    list_ = &list_of(bytes.id);
    [[maybe_unused]] static const bool survives_forks = call_after_fork(unlock_lists);
    const std::lock_guard lock{list_->lock};
    count_company(1);
    next_ = list_->first;
    list_->first = this;
    ++process_wide<table>().watchers;
  }

  /// Returns once no thread is in `on_access`. It must be called before destruction.
  void stop_watching() noexcept {
    if (list_ == nullptr) return;
    std::unique_lock lock{list_->lock};
    while (visitors_ != 0) {
      lock.unlock();
      std::this_thread::yield();
      lock.lock();
    }
    if (array_watch* before = list_->first; before == this) {
      list_->first = next_;
    } else {
      while (before->next_ != this) before = before->next_;
      before->next_ = next_;
    }
    count_company(-1);
    --process_wide<table>().watchers;
    list_ = nullptr;
  }

  [[nodiscard]] const array_bytes& watched() const noexcept { return watched_; }
  [[nodiscard]] bool watches() const noexcept { return list_ != nullptr; }
  [[nodiscard]] bool listens() const noexcept { return listens_; }

 private:
  struct list {
    spin_lock lock;
    std::atomic<array_watch*> first{nullptr};
  };

  struct table {
    static constexpr const char* name = "array watches";
    std::atomic<std::size_t> watchers{0};
    std::array<list, 256> lists;
  };

  /// Returns false if a transfer that conflicts is still in flight.
  virtual bool on_access(const access_notice& notice) noexcept = 0;

  static list& list_of(const array_id& id) noexcept {
    const auto hash = static_cast<std::size_t>(id.number * 0x9E3779B97F4A7C15U >> 56U);
    return process_wide<table>().lists[hash];
  }

  /// Runs in a forked child. The threads that held these locks do not exist there, so without this
  /// every copy would wait for ever.
  static void unlock_lists() noexcept {
    for (list& each : process_wide<table>().lists) each.lock.unlock();
  }

  [[gnu::noinline]] static bool tell_listed(const access_notice& notice,
                                            const array_watch* except) noexcept {
    if (!may_exist_on(notice.bytes.id)) return true;
    bool clear = true;
    list& watches = list_of(notice.bytes.id);
    std::unique_lock lock{watches.lock};
    for (array_watch* each = watches.first; each != nullptr; each = each->next_) {
      if (each == except || !each->listens_ || !each->watched_.overlaps(notice.bytes)) continue;
      ++each->visitors_;
      lock.unlock();
      clear = each->on_access(notice) && clear;
      lock.lock();
      --each->visitors_;
    }
    return clear;
  }

  /// With the list's lock held, and while this is not in the list.
  void count_company(int change) noexcept {
    for (array_watch* other = list_->first; other != nullptr; other = other->next_) {
      if (!other->watched_.overlaps(watched_)) continue;
      if (listens_) other->company_ += change;
      if (other->listens_) company_ += change;
    }
  }

  array_bytes watched_;
  bool listens_ = false;
  list* list_ = nullptr;
  array_watch* next_ = nullptr;
  unsigned visitors_ = 0;  // Threads in `on_access`, which keep this in its list.
  std::atomic<int> company_{0};
};

/// Waits for the pads' pushes of these bytes. For a write it also waits for their pulls, and makes
/// them forget their tiles of these bytes.
inline void wait_for_pads(const array_bytes& bytes, access_mode mode,
                          const array_watch* except = nullptr) noexcept {
  array_watch::tell_all({bytes, mode != access_mode::read_only, true}, except);
}

/// `wait_for_pads` without the waiting. Returns false if there is something to wait for.
inline bool pads_are_clear(const array_bytes& bytes, access_mode mode) noexcept {
  return array_watch::tell_all({bytes, mode != access_mode::read_only, false}, nullptr);
}

/// Makes the pads forget the tiles of these bytes that they pulled while the write was going on.
inline void after_write(const array_bytes& bytes, const array_watch* except = nullptr) noexcept {
  array_watch::tell_all({bytes, true, false}, except);
}

/// An access that lasts as long as this object, however it ends. It follows the pending copies of
/// those bytes, and the pads' too.
class announced_access {
 public:
  /// @throws the failure of a copy that was to write those bytes.
  announced_access(const array_bytes& bytes, access_mode mode) : bytes_{bytes}, mode_{mode} {
    follow_copies(bytes, mode);
    wait_for_pads(bytes, mode);
  }

  announced_access(const announced_access&) = delete;
  announced_access& operator=(const announced_access&) = delete;

  ~announced_access() {
    if (mode_ != access_mode::read_only && array_watch::any()) after_write(bytes_);
  }

 private:
  array_bytes bytes_;
  access_mode mode_;
};

}  // namespace seam::detail
