#pragma once

#include <atomic>
#include <cstddef>
#include <forward_list>
#include <memory>
#include <mutex>
#include <utility>

#include <seam/memory/error.hpp>
#include <seam/runtime/detail/api_handle.hpp>
#include <seam/runtime/detail/runtime_exit.hpp>
#include <seam/runtime/stream_api.hpp>

namespace seam {

/// A point in a stream. Copies share one event, which goes back to its pool with the last of them,
/// so a steady state neither creates events nor allocates.
template <stream_api Api>
class stream_fence {
  struct entry;

 public:
  /// Whether the runtime cannot be asked about a fence while the fence's stream is being captured,
  /// though the fence is older than the capture.
  static constexpr bool hidden_by_capture =
      requires(typename Api::stream stream) { Api::hides_events_of(stream); };

  /// The events of one place. It lives until its last fence has gone.
  class pool : public std::enable_shared_from_this<pool> {
   public:
    /// An empty pool.
    explicit pool(const typename Api::place& place) noexcept : place_{place} {}

    /// Marks the work enqueued on `stream` so far. Needs a scope.
    [[nodiscard]] stream_fence record(typename Api::stream stream) {
      stream_fence fence{take()};
      fence.entry_->stream = stream;
      Api::record(fence.event(), stream);
      return fence;
    }

   private:
    friend stream_fence;

    entry& take() {
      const std::lock_guard lock{mutex_};
      if (idle_ == nullptr) {
        idle_ = &entries_.emplace_front(detail::owned_event<Api>{place_, Api::create_event()});
      }
      entry& taken = *std::exchange(idle_, idle_->next_idle);
      taken.home = this->shared_from_this();
      return taken;
    }

    void put(entry& unused) noexcept {
      const std::lock_guard lock{mutex_};
      unused.next_idle = std::exchange(idle_, &unused);
    }

    typename Api::place place_;
    std::mutex mutex_;
    std::forward_list<entry> entries_;
    entry* idle_ = nullptr;
  };

  /// Marks nothing, and so is always reached.
  stream_fence() = default;
  /// Shares the event.
  stream_fence(const stream_fence& other) noexcept : entry_{other.entry_} {
    if (entry_ != nullptr) entry_->holders.fetch_add(1, std::memory_order_relaxed);
  }
  /// `other` then marks nothing.
  stream_fence(stream_fence&& other) noexcept : entry_{std::exchange(other.entry_, nullptr)} {}

  /// Shares or takes over the other event.
  stream_fence& operator=(stream_fence other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }

  ~stream_fence() {
    if (entry_ == nullptr || entry_->holders.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
    const std::shared_ptr<pool> home = std::move(entry_->home);
    home->put(*entry_);
  }

  /// Null if the fence marks nothing.
  [[nodiscard]] typename Api::event event() const noexcept {
    return entry_ != nullptr ? entry_->event.get() : nullptr;
  }

  /// Whether the work before the fence is over. It is false while a capture hides the fence.
  [[nodiscard]] bool reached() const {
    if (entry_ == nullptr || detail::runtimes_closed()) return true;
    const typename Api::scope inside{entry_->home->place_};
    return !is_hidden() && Api::reached(event());
  }

  /// Blocks until it is.
  /// @throws unsupported while a capture hides the fence; error
  void wait() const {
    if (entry_ == nullptr || detail::runtimes_closed()) return;
    const typename Api::scope inside{entry_->home->place_};
    if (is_hidden()) {
      throw unsupported{
          "this runtime cannot wait for a stream's earlier work while the stream is being "
          "captured; wait before the capture begins, or after it"};
    }
    Api::wait(event());
  }

 private:
  struct entry {
    explicit entry(detail::owned_event<Api> made) noexcept : event{std::move(made)} {}

    detail::owned_event<Api> event;
    typename Api::stream stream{};  // Where it was last recorded.
    std::atomic<std::size_t> holders{0};
    std::shared_ptr<pool> home;  // Set only while held, or the pool would own itself.
    entry* next_idle = nullptr;
  };

  explicit stream_fence(entry& taken) noexcept : entry_{&taken} {
    taken.holders.store(1, std::memory_order_relaxed);
  }

  [[nodiscard]] bool is_hidden() const noexcept {
    if constexpr (hidden_by_capture) {
      return Api::hides_events_of(entry_->stream);
    } else {
      return false;
    }
  }

  entry* entry_ = nullptr;
};

}  // namespace seam
