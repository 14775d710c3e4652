#pragma once

#include <atomic>
#include <cstddef>
#include <forward_list>
#include <memory>
#include <mutex>
#include <utility>

#include <seam/host/detail/api_handle.hpp>
#include <seam/host/detail/stream_api.hpp>

namespace seam::detail {

/// A mark in a stream. Copies share one event, which goes back to its pool with the last of them,
/// so a steady state neither creates events nor allocates.
template <stream_api Api>
class stream_fence {
  struct slot;

 public:
  /// The events of one place. It lives until its last fence has gone.
  class pool : public std::enable_shared_from_this<pool> {
   public:
    explicit pool(const typename Api::place& place) noexcept : place_{place} {}

    /// Marks the work enqueued on `stream` so far. Needs a scope.
    [[nodiscard]] stream_fence record(typename Api::stream stream) {
      stream_fence fence{take()};
      Api::record(fence.event(), stream);
      return fence;
    }

   private:
    friend stream_fence;

    slot& take() {
      const std::lock_guard lock{mutex_};
      if (idle_ == nullptr) {
        idle_ = &slots_.emplace_front(owned_event<Api>{place_, Api::create_event()});
      }
      slot& taken = *std::exchange(idle_, idle_->next_idle);
      taken.home = this->shared_from_this();
      return taken;
    }

    void put(slot& unused) noexcept {
      const std::lock_guard lock{mutex_};
      unused.next_idle = std::exchange(idle_, &unused);
    }

    typename Api::place place_;
    std::mutex mutex_;
    std::forward_list<slot> slots_;
    slot* idle_ = nullptr;
  };

  stream_fence() = default;
  stream_fence(const stream_fence& other) noexcept : slot_{other.slot_} {
    if (slot_ != nullptr) slot_->holders.fetch_add(1, std::memory_order_relaxed);
  }
  stream_fence(stream_fence&& other) noexcept : slot_{std::exchange(other.slot_, nullptr)} {}

  stream_fence& operator=(stream_fence other) noexcept {
    std::swap(slot_, other.slot_);
    return *this;
  }

  ~stream_fence() {
    if (slot_ == nullptr || slot_->holders.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
    const std::shared_ptr<pool> home = std::move(slot_->home);
    home->put(*slot_);
  }

  /// Null if the fence marks nothing.
  [[nodiscard]] typename Api::event event() const noexcept {
    return slot_ != nullptr ? slot_->event.get() : nullptr;
  }

  [[nodiscard]] bool reached() const {
    if (slot_ == nullptr || runtimes_closed()) return true;
    const typename Api::scope inside{slot_->home->place_};
    return Api::reached(event());
  }

  void wait() const {
    if (slot_ == nullptr || runtimes_closed()) return;
    const typename Api::scope inside{slot_->home->place_};
    Api::wait(event());
  }

 private:
  struct slot {
    explicit slot(owned_event<Api> made) noexcept : event{std::move(made)} {}

    owned_event<Api> event;
    std::atomic<std::size_t> holders{0};
    std::shared_ptr<pool> home;  // Set only while held, or the pool would own itself.
    slot* next_idle = nullptr;
  };

  explicit stream_fence(slot& taken) noexcept : slot_{&taken} {
    taken.holders.store(1, std::memory_order_relaxed);
  }

  slot* slot_ = nullptr;
};

}  // namespace seam::detail
