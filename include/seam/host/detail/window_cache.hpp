#pragma once

#include <bit>
#include <cstddef>
#include <list>
#include <mutex>
#include <utility>

#include <seam/core/error.hpp>
#include <seam/core/error_handler.hpp>
#include <seam/core/size.hpp>
#include <seam/host/detail/api_handle.hpp>
#include <seam/host/detail/stream_fence.hpp>

namespace seam::detail {

/// Pinned host memory that stands in for a range of device memory while it is mapped. Pinning
/// takes about a millisecond, so windows are kept and reused.
template <stream_api Api>
class window_cache {
 public:
  using fence = stream_fence<Api>;

  window_cache(const typename Api::place& place, std::size_t idle_limit) noexcept
      : place_{place}, idle_limit_{idle_limit} {}

  window_cache(const window_cache&) = delete;
  window_cache& operator=(const window_cache&) = delete;

  ~window_cache() {
    for (const window& unused : idle_) insist_on([&] { unused.last_copy.wait(); });
  }

  /// `bytes` bytes at an address that is aligned as `like` is, up to `alignment`.
  [[nodiscard]] std::byte* take(std::size_t bytes, const void* like, std::size_t alignment) {
    const std::size_t size = size_class(
        bytes + (alignment > runtime_alignment ? alignment : address_of(like) % alignment));
    std::unique_lock lock{mutex_};
    auto taken = find_idle(size);
    if (taken != idle_.end()) {
      lent_.splice(lent_.begin(), idle_, taken);
      lock.unlock();
    } else {
      std::list<window> fresh = allocate(size, lock);
      lock.lock();
      lent_.splice(lent_.begin(), fresh);
      taken = lent_.begin();
      lock.unlock();
    }
    std::byte* const start = taken->memory.get();
    try {
      taken->last_copy.wait();
    } catch (...) {
      put(start);
      throw;
    }
    taken->last_copy = {};
    return start + (address_of(like) - address_of(start)) % alignment;
  }

  /// Takes back the window around `inside`, for reuse once `last_copy` is reached. `prompt` says
  /// that this copy is not queued behind the user's work, so that `take` may wait for it.
  void put(const std::byte* inside, fence last_copy = {}, bool prompt = true) noexcept {
    const std::lock_guard lock{mutex_};
    for (auto it = lent_.begin(); it != lent_.end(); ++it) {
      if (address_of(inside) - address_of(it->memory.get()) >= it->size) continue;
      if (last_copy.event() != nullptr) {
        it->last_copy = std::move(last_copy);
        it->prompt = prompt;
      }
      idle_.splice(idle_.end(), lent_, it);
      return;
    }
  }

 private:
  struct window {
    owned_pinned_memory<Api> memory;
    std::size_t size = 0;
    fence last_copy{};
    bool prompt = true;
  };

  /// Powers of two while small, then steps of an eighth.
  static std::size_t size_class(std::size_t bytes) noexcept {
    constexpr std::size_t smallest = 4096;
    constexpr std::size_t large = std::size_t{1} << 20;
    if (bytes > large) return round_up(bytes, std::bit_floor(bytes) / 8);
    return bytes < smallest ? smallest : std::bit_ceil(bytes);
  }

  /// Two windows let the host fill one while the other is sent. A third would only let it run
  /// further ahead of the link, so with two in flight the older is waited for.
  auto find_idle(std::size_t size) {
    auto in_flight = idle_.end();
    for (auto it = idle_.begin(); it != idle_.end(); ++it) {
      if (it->size < size || it->size / 2 > size) continue;
      if (it->last_copy.reached()) return it;
      if (!it->prompt) continue;
      if (in_flight != idle_.end()) return in_flight;
      in_flight = it;
    }
    return idle_.end();
  }

  /// Releases `lock`. Unpinning waits for the whole device, so the cache shrinks only here.
  std::list<window> allocate(std::size_t size, std::unique_lock<std::mutex>& lock) {
    shrink_to(idle_limit_, lock);
    const typename Api::scope inside{place_};
    std::list<window> fresh;
    fresh.push_back({{}, size});
    try {
      fresh.front().memory = {place_, Api::allocate_pinned(size)};
    } catch (const out_of_memory&) {
      lock.lock();
      if (!shrink_to(0, lock)) throw;
      fresh.front().memory = {place_, Api::allocate_pinned(size)};
    }
    return fresh;
  }

  /// Releases `lock`, and returns whether anything was freed.
  bool shrink_to(std::size_t limit, std::unique_lock<std::mutex>& lock) {
    std::size_t held = 0;
    for (const window& unused : idle_) held += unused.size;
    std::list<window> evicted;
    for (auto it = idle_.begin(); it != idle_.end() && held > limit;) {
      const auto oldest = it++;
      if (!oldest->last_copy.reached()) continue;
      held -= oldest->size;
      evicted.splice(evicted.end(), idle_, oldest);
    }
    lock.unlock();
    return !evicted.empty();
  }

  typename Api::place place_;
  std::size_t idle_limit_;
  std::mutex mutex_;
  std::list<window> lent_;
  std::list<window> idle_;  // Least recently used first.
};

}  // namespace seam::detail
