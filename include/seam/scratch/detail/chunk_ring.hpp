#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>

namespace seam::detail {

/// Counts the chunks that one thread has filled and another has finished with, in a ring of slots.
class chunk_ring {
 public:
  explicit chunk_ring(std::size_t slot_count) noexcept : slots_{slot_count} {}

  /// Waits until the slot of chunk `number` is free; false if the ring was closed first.
  [[nodiscard]] bool wait_for_room(std::size_t number) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return closed_ || number - freed_ < slots_; });
    return !closed_;
  }

  /// Waits until that chunk is filled; false if it never will be, or once `gives_up()`. Nobody
  /// signals a change of that, so it is polled.
  template <class GivesUp>
  [[nodiscard]] bool wait_for_chunk(std::size_t number, GivesUp gives_up) {
    std::unique_lock lock{mutex_};
    const auto decided = [&] { return closed_ || number < filled_; };
    while (!changed_.wait_for(lock, std::chrono::milliseconds{50}, decided) && !gives_up()) {
    }
    return number < filled_;
  }

  void note_filled() {
    change([this] { ++filled_; });
  }
  void note_freed() {
    change([this] { ++freed_; });
  }
  /// Either side has ended. The chunks that are filled can still be taken.
  void close() {
    change([this] { closed_ = true; });
  }

 private:
  template <class Change>
  void change(Change make) {
    {
      const std::lock_guard lock{mutex_};
      make();
    }
    changed_.notify_all();
  }

  std::size_t slots_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t filled_ = 0;
  std::size_t freed_ = 0;
  bool closed_ = false;
};

}  // namespace seam::detail
