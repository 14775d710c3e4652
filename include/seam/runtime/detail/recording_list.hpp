#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include <seam/memory/error.hpp>
#include <seam/platform/process_wide.hpp>
#include <seam/runtime/detail/recording.hpp>

namespace seam::detail {

/// The recordings of all the graphs in the process, numbered in the order in which their captures
/// began. A loan finds its graph here, whichever thread or shared library takes it.
class recording_list {
 public:
  static constexpr const char* name = "recordings";

  /// The number of the last capture that has begun.
  [[nodiscard]] std::uint64_t last_begun() const noexcept { return last_begun_.load(); }

  [[nodiscard]] bool any_open() const noexcept { return open_count_ != 0; }

  /// Enters the recording of a capture that this thread begins on `queue`, and returns its number.
  /// @throws unsupported if this thread is in a capture already.
  std::uint64_t open(const std::shared_ptr<recording>& loans, void* queue) {
    if (of_this_thread()) {
      throw unsupported{
          "seam::capture was called within seam::capture; record one after the other"};
    }
    const std::lock_guard lock{mutex_};
    const std::uint64_t number = last_begun_ + 1;
    open_.reserve(open_.size() + 1);
    open_.push_back(&all_.try_emplace(number, entry{loans, queue}).first->second);
    open_count_ = open_.size();
    last_begun_ = number;
    return number;
  }

  /// Notes that this thread's capture has ended.
  void close() noexcept {
    const std::lock_guard lock{mutex_};
    std::erase_if(open_, [](const entry* each) { return each->is_this_threads(); });
    open_count_ = open_.size();
  }

  /// Forgets a closed recording, whose graph has ended.
  void erase(std::uint64_t number) noexcept {
    const std::lock_guard lock{mutex_};
    all_.erase(number);
  }

  /// The recording of the `seam::capture` that this thread is in, or null.
  [[nodiscard]] std::shared_ptr<recording> of_this_thread() const {
    return find_open([](const entry& each) { return each.is_this_threads(); });
  }

  /// The recording for work on a queue that is being captured; null in the user's own capture. A
  /// queue that has joined another's capture belongs to this thread's.
  [[nodiscard]] std::shared_ptr<recording> of_captured(const void* queue) const {
    auto found = find_open([=](const entry& each) { return each.queue == queue; });
    return found ? found : of_this_thread();
  }

  /// The recordings, open or closed, that began after `number` on a queue that `accept` takes.
  template <class Accept>
  [[nodiscard]] std::vector<std::shared_ptr<recording>> begun_after(std::uint64_t number,
                                                                    Accept accept) const {
    std::vector<std::shared_ptr<recording>> found;
    if (number == last_begun()) return found;
    const std::lock_guard lock{mutex_};
    for (auto at = all_.upper_bound(number); at != all_.end(); ++at) {
      if (accept(at->second.queue)) found.push_back(at->second.loans);
    }
    return found;
  }

 private:
  struct entry {
    std::shared_ptr<recording> loans;  // Its graph owns it too, until after `erase`.
    void* queue = nullptr;
    std::thread::id thread = std::this_thread::get_id();

    [[nodiscard]] bool is_this_threads() const noexcept {
      return thread == std::this_thread::get_id();
    }
  };
  // hipcc 5.2 crashes unless it meets this pair's assignment before it meets the map's nodes.
  static_assert(!std::is_copy_assignable_v<std::pair<const std::uint64_t, entry>>);

  template <class Accept>
  std::shared_ptr<recording> find_open(Accept accept) const {
    if (!any_open()) return nullptr;
    const std::lock_guard lock{mutex_};
    for (const entry* const each : open_) {
      if (accept(*each)) return each->loans;
    }
    return nullptr;
  }

  std::atomic<std::uint64_t> last_begun_{0};
  std::atomic<std::size_t> open_count_{0};
  mutable std::mutex mutex_;  // No other lock is taken under it.
  std::map<std::uint64_t, entry> all_;
  std::vector<const entry*> open_;
};

inline recording_list& recordings() noexcept { return process_wide<recording_list>(); }

}  // namespace seam::detail
