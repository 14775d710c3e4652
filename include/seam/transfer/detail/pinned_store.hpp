#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <list>
#include <mutex>
#include <span>
#include <type_traits>
#include <utility>

#include <seam/memory/detail/size_classes.hpp>
#include <seam/memory/error.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/shape/size.hpp>
#include <seam/transfer/staging_link.hpp>

namespace seam::detail {

/// An engine's staging buffers: pinned memory for its small copies, and for the maps of a
/// policy that replicates. Pinning takes about a millisecond, so buffers are kept and reused.
template <staging_link Link>
class pinned_store {
 public:
  using event = typename Link::event;

  explicit pinned_store(const typename Link::endpoint& endpoint) noexcept : endpoint_{endpoint} {}
  pinned_store(const pinned_store&) = delete;
  pinned_store& operator=(const pinned_store&) = delete;
  ~pinned_store() {
    for (const staging_buffer& unused : idle_) insist_on([&] { Link::wait(unused.last_copy); });
  }

  /// How many idle bytes are kept when a map needs a new buffer. Set it before any other call.
  void limit_idle(std::size_t bytes) noexcept { idle_limit_ = bytes; }

  /// A buffer for a copy. This frees none, and so does not wait for the user's kernels.
  [[nodiscard]] std::byte* take(std::size_t bytes) { return take(bytes, max_bytes); }

  /// A buffer for a map. Its address equals `like` modulo `alignment`.
  [[nodiscard]] std::byte* take_for_map(std::size_t bytes, const void* like,
                                        std::size_t alignment) {
    const std::size_t padding =
        alignment > pinned_alignment ? alignment : address_of(like) % alignment;
    std::byte* const start = take(bytes + padding, idle_limit_);
    return start + (address_of(like) - address_of(start)) % alignment;
  }

  /// Notes that `owner` leaves its own data in `part` of a buffer that it has taken, and returns
  /// whether the buffer's last user left the same note.
  [[nodiscard]] bool reserve_for(std::uint64_t owner, std::span<const std::byte> part) noexcept {
    const std::lock_guard lock{mutex_};
    staging_buffer& taken = *find_in_use(part.data());
    taken.holds = {owner, part.data(), part.size()};
    return taken.holds == taken.held_before;
  }

  /// Takes back the buffer that holds `inside`.
  void put(const std::byte* inside) noexcept {
    const std::lock_guard lock{mutex_};
    make_idle(inside);
  }

  /// The same, for reuse once `last_copy` is reached. `prompt` says that this copy is not queued
  /// behind the user's work, so that `take` may wait for it.
  void put(const std::byte* inside, event last_copy, bool prompt) noexcept {
    const std::lock_guard lock{mutex_};
    staging_buffer& returned = make_idle(inside);
    returned.last_copy = std::move(last_copy);
    returned.prompt = prompt;
  }

  /// For a copy that is too small for the rings: the calling thread passes it through one staging
  /// buffer, which `blocking_copy(buffer, offset, bytes)` sends or fills.
  template <class Byte, class Copy>
  void bounce(std::span<Byte> host, Copy blocking_copy) {
    const std::size_t step = std::min(host.size(), std::size_t{1} << 20);
    std::byte* const buffer = take(step);
    const std::exception_ptr failure = failure_of([&] {
      for (std::size_t at = 0; at < host.size(); at += step) {
        const std::size_t bytes = std::min(host.size() - at, step);
        if constexpr (std::is_const_v<Byte>) std::memcpy(buffer, &host[at], bytes);
        blocking_copy(buffer, at, bytes);
        if constexpr (!std::is_const_v<Byte>) std::memcpy(&host[at], buffer, bytes);
      }
    });
    put(buffer);
    if (failure) std::rethrow_exception(failure);
  }

 private:
  struct contents {
    std::uint64_t owner = 0;
    const std::byte* start = nullptr;
    std::size_t bytes = 0;

    bool operator==(const contents&) const = default;
  };

  struct staging_buffer {
    typename Link::pinned_memory memory;
    std::size_t size = 0;
    event last_copy{};
    bool prompt = true;
    contents holds{};  // Empty unless its present user has said.
    contents held_before{};
  };

  static constexpr std::size_t pinned_alignment = 256;
  static constexpr size_classes classes{4096};

  std::byte* take(std::size_t bytes, std::size_t idle_limit) {
    const std::size_t size = classes.bytes(classes.of(bytes));
    std::unique_lock lock{mutex_};
    auto taken = find_idle(size);
    if (taken != idle_.end()) {
      in_use_.splice(in_use_.begin(), idle_, taken);
    } else {
      std::list<staging_buffer> fresh = allocate(size, idle_limit, lock);
      lock.lock();
      in_use_.splice(in_use_.begin(), fresh);
      taken = in_use_.begin();
    }
    taken->held_before = std::exchange(taken->holds, {});
    lock.unlock();

    std::byte* const start = taken->memory.get();
    try {
      Link::wait(taken->last_copy);
    } catch (...) {
      put(start);
      throw;
    }
    taken->last_copy = {};
    return start;
  }

  auto find_in_use(const std::byte* inside) noexcept {
    auto it = in_use_.begin();
    while (address_of(inside) - address_of(it->memory.get()) >= it->size) ++it;
    return it;
  }

  staging_buffer& make_idle(const std::byte* inside) noexcept {
    const auto it = find_in_use(inside);
    idle_.splice(idle_.end(), in_use_, it);
    return *it;
  }

  /// Two buffers let the host fill one while the other is sent. A third would only let it run
  /// further ahead of the link, so with two in flight the older is waited for.
  auto find_idle(std::size_t size) {
    auto in_flight = idle_.end();
    for (auto it = idle_.begin(); it != idle_.end(); ++it) {
      if (it->size < size || it->size / 2 > size) continue;
      if (Link::reached(it->last_copy)) return it;
      if (!it->prompt) continue;
      if (in_flight != idle_.end()) return in_flight;
      in_flight = it;
    }
    return idle_.end();
  }

  /// Releases `lock`. Unpinning waits for the whole device, so the store shrinks only here.
  std::list<staging_buffer> allocate(std::size_t size, std::size_t idle_limit,
                                     std::unique_lock<std::mutex>& lock) {
    shrink_to(idle_limit, lock);
    std::list<staging_buffer> fresh;
    try {
      fresh.push_back({endpoint_.allocate_pinned(size), size});
    } catch (const out_of_memory&) {
      lock.lock();
      if (!shrink_to(0, lock)) throw;
      fresh.push_back({endpoint_.allocate_pinned(size), size});
    }
    return fresh;
  }

  /// Releases `lock`, and returns whether anything was freed.
  bool shrink_to(std::size_t limit, std::unique_lock<std::mutex>& lock) {
    std::size_t held = 0;
    for (const staging_buffer& unused : idle_) held += unused.size;
    std::list<staging_buffer> evicted;
    for (auto it = idle_.begin(); it != idle_.end() && held > limit;) {
      const auto oldest = it++;
      if (!Link::reached(oldest->last_copy)) continue;
      held -= oldest->size;
      evicted.splice(evicted.end(), idle_, oldest);
    }
    lock.unlock();
    return !evicted.empty();
  }

  const typename Link::endpoint& endpoint_;
  std::size_t idle_limit_ = std::size_t{8} << 20;
  std::mutex mutex_;
  std::list<staging_buffer> in_use_;
  std::list<staging_buffer> idle_;  // Least recently used first.
};

}  // namespace seam::detail
