#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <vector>

#include <seam/host/detail/staging_pace.hpp>

namespace seam::detail {

/// The threads of a GPU engine, all of which repeat one step.
///
/// Waking a thread takes about as long as a window takes to cross the link, so one that runs out of
/// work keeps looking for a moment before it sleeps. While copies are open, the last one naps
/// instead, because a device's progress has to be polled. With none open, all sleep until woken.
class staging_crew {
 public:
  /// Returns whether it got anything done.
  using step_function = bool (*)(void*) noexcept;

  staging_crew(step_function step, void* context, const staging_pace& pace) noexcept
      : step_{step}, context_{context}, pace_{pace} {}
  staging_crew(const staging_crew&) = delete;
  staging_crew& operator=(const staging_crew&) = delete;

  ~staging_crew() {
    {
      const std::lock_guard lock{mutex_};
      stopping_ = true;
    }
    wake_.notify_all();
    for (auto& thread : threads_) thread.join();
  }

  /// Starts threads until there are `count`. They inherit the caller's affinity mask.
  void hire(std::size_t count) {
    if (hired_ >= count) return;
    const std::lock_guard lock{mutex_};
    threads_.reserve(count);
    for (; threads_.size() < count; ++hired_) threads_.emplace_back([this] { work(); });
  }

  /// Brackets a copy. `rouse` must follow `open`.
  void open() noexcept { ++open_; }
  void close() noexcept { --open_; }

  /// Wakes threads until `count` are awake, as far as the pace allows.
  void rouse(std::size_t count) noexcept {
    count = std::min({count, pace_.threads(), hired_.load()});
    if (awake_ >= count) return;
    std::unique_lock lock{mutex_};
    const std::size_t missing = count - std::min(count, awake_.load());
    awake_ += missing;
    calls_ += missing;
    lock.unlock();
    if (2 * missing > hired_) return wake_.notify_all();
    for (std::size_t i = 0; i < missing; ++i) wake_.notify_one();
  }

  /// Works on this thread until `done()`, or until nothing has happened for a moment since `last`.
  template <class Done>
  void help(Done done, staging_clock::time_point& last) noexcept {
    while (!done()) {
      if (step_(context_)) {
        last = staging_clock::now();
      } else if (staging_clock::now() - last > patience) {
        return;
      } else {
        std::this_thread::yield();
      }
    }
  }

  /// How long to sleep between polls. It adds at most an eighth to a wait that began at `last`.
  [[nodiscard]] static staging_clock::duration nap(staging_clock::time_point last) noexcept {
    return std::min<staging_clock::duration>((staging_clock::now() - last) / 8, longest_nap);
  }

 private:
  static constexpr std::chrono::microseconds patience{200};
  static constexpr std::chrono::microseconds longest_nap{1000};

  void work() noexcept {
    std::unique_lock lock{mutex_};
    staging_clock::time_point last = staging_clock::now();
    while (rest(lock, last)) {
      lock.unlock();
      help([this] { return awake_ > pace_.threads(); }, last);
      lock.lock();
      --awake_;
    }
  }

  /// Returns false when it is time to stop, and otherwise with this thread counted as awake.
  bool rest(std::unique_lock<std::mutex>& lock, staging_clock::time_point& last) noexcept {
    const auto called = [this] { return stopping_ || calls_ != 0; };
    if (open_ != 0 && awake_ == 0 && !napping_) {
      napping_ = true;
      const bool woken = wake_.wait_for(lock, nap(last), called);
      napping_ = false;
      if (!woken) {
        ++awake_;
        return true;
      }
    }
    wake_.wait(lock, called);
    if (stopping_) return false;
    --calls_;
    last = staging_clock::now();
    return true;
  }

  step_function step_;
  void* context_;
  const staging_pace& pace_;
  // Sequentially consistent: either `rouse` sees a thread leave, or that thread sees the new copy.
  std::atomic<std::size_t> open_{0};
  std::atomic<std::size_t> awake_{0};  // Those that were called and are not up yet count too.
  std::atomic<std::size_t> hired_{0};
  std::mutex mutex_;
  std::condition_variable wake_;
  std::size_t calls_ = 0;
  bool napping_ = false;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace seam::detail
