#pragma once

#include <atomic>
#include <chrono>
#include <concepts>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>

namespace seam::detail {

/// The slots of one side of a chunk pipeline, each of which holds a group of chunks side by side.
struct chunk_layout {
  std::size_t slot_count;
  std::size_t group;

  [[nodiscard]] std::size_t chunks() const noexcept { return slot_count * group; }
  [[nodiscard]] std::size_t slot_of(std::size_t chunk) const noexcept {
    return chunk / group % slot_count;
  }
  /// The first chunk of the slot after this chunk's.
  [[nodiscard]] std::size_t group_end(std::size_t chunk) const noexcept {
    return (chunk / group + 1) * group;
  }
};

/// Counts the chunks that one thread has filled and another has finished with, in a ring of slots.
class chunk_ring {
 public:
  explicit chunk_ring(const chunk_layout& layout) noexcept : layout_{layout} {}

  /// Waits until the slot of chunk `number` is free; false if the ring was closed first.
  [[nodiscard]] bool wait_for_room(std::size_t number) {
    const auto decided = [&] {
      return closed_ || layout_.group_end(number) - freed_ <= layout_.chunks();
    };
    if (!comes_soon(decided)) {
      std::unique_lock lock{mutex_};
      changed_.wait(lock, decided);
    }
    return !closed_;
  }

  /// Waits until that chunk is filled, or never will be, or `gives_up()`; nobody signals a change
  /// of that, so it is polled. Returns how many chunks are filled from that one on.
  template <class GivesUp>
  [[nodiscard]] std::size_t wait_for_chunk(std::size_t number, GivesUp gives_up) {
    const auto decided = [&] { return closed_ || number < filled_; };
    if (!comes_soon(decided)) {
      std::unique_lock lock{mutex_};
      while (!changed_.wait_for(lock, std::chrono::milliseconds{50}, decided) && !gives_up()) {
      }
    }
    return filled_ - number;
  }

  [[nodiscard]] std::size_t filled() const noexcept { return filled_; }

  /// Both take the count since the start.
  void note_filled(std::size_t chunks) {
    change([&] { filled_ = chunks; });
  }
  void note_freed(std::size_t chunks) {
    change([&] { freed_ = chunks; });
  }
  /// Either side has ended. The chunks that are filled can still be taken.
  void close() {
    change([this] { closed_ = true; });
  }

 private:
  /// Polls briefly, so that in a fast stream neither thread has to wake the other.
  template <std::predicate Done>
  static bool comes_soon(Done done) {
    using clock = std::chrono::steady_clock;
    for (const auto end = clock::now() + std::chrono::microseconds{200}; !done();) {
      if (clock::now() >= end) return false;
      std::this_thread::yield();
    }
    return true;
  }

  template <class Change>
  void change(Change make) {
    {
      const std::lock_guard lock{mutex_};
      make();
    }
    changed_.notify_all();
  }

  chunk_layout layout_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<std::size_t> filled_{0};
  std::atomic<std::size_t> freed_{0};
  std::atomic<bool> closed_{false};
};

}  // namespace seam::detail
