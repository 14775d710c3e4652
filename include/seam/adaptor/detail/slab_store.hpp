#pragma once

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include <seam/adaptor/detail/pool_budget.hpp>
#include <seam/adaptor/detail/segment_heap.hpp>
#include <seam/core/driver_traits.hpp>
#include <seam/core/error.hpp>
#include <seam/core/error_handler.hpp>

namespace seam::detail {

/// What a pool holds from upstream. No upstream call is made under its lock, since one may take a
/// millisecond or wait for the device.
template <driver D>
class slab_store {
 public:
  struct slab {
    std::optional<typename D::memory> memory;
    std::size_t bytes = 0;
    std::size_t alignment = 0;
    side home = side::device;
    std::byte* host = nullptr;  // The host has its slabs for their whole life.
  };
  using segment = typename segment_heap<slab>::segment;

  struct totals {
    std::size_t held = 0;
    std::size_t handed_out = 0;
    std::size_t purchases = 0;
  };

  static constexpr bool splits =
      D::splittable && driver_traits<D>::pointers && !driver_traits<D>::indivisible;

  slab_store(D& upstream, const pool_options& options, std::size_t unit) noexcept
      : upstream_{upstream}, unit_{unit}, budget_{options} {}

  slab_store(const slab_store&) = delete;
  slab_store& operator=(const slab_store&) = delete;
  ~slab_store() { trim(); }

  /// `request` is a multiple of the unit. `cached` bytes of what was handed out are not in use.
  [[nodiscard]] segment& take(const allocation_request& request, std::size_t cached) {
    std::unique_lock lock{mutex_};
    observe(request, cached);
    segment* found = heap_of(request.home).best_fit(request.bytes, request.alignment);
    if (found == nullptr) found = &grow(request, lock);
    segment& taken = heap_of(request.home).take(*found, request.bytes, request.alignment);
    handed_out_ += taken.bytes;
    observe({}, cached);
    return taken;
  }

  void give_back(segment& freed) noexcept {
    const std::lock_guard lock{mutex_};
    handed_out_ -= freed.bytes;
    heap_of(freed.slab->home).give_back(freed);
  }

  enum class prospect : unsigned char { fits, grows, grows_too_much };

  /// What `take` would have to do.
  [[nodiscard]] prospect assess(const allocation_request& request, std::size_t cached) noexcept {
    const std::lock_guard lock{mutex_};
    observe(request, cached);
    if (heap_of(request.home).best_fit(request.bytes, request.alignment)) return prospect::fits;
    const std::size_t idle = splits ? 0 : of_host_.idle_bytes() + of_device_.idle_bytes();
    return budget_.exceeded_by(slab_for(request), idle) ? prospect::grows_too_much
                                                        : prospect::grows;
  }

  /// Buys one slab of just this size, and keeps it until `trim` or the limit needs its room.
  void reserve(const allocation_request& request) {
    std::unique_lock lock{mutex_};
    buy(request, request.bytes, lock);
    budget_.reserved(request.bytes);
  }

  /// Gives every idle slab back, and returns their size.
  std::size_t trim() noexcept {
    std::unique_lock lock{mutex_};
    std::size_t bytes = 0;
    while (const std::size_t sold = sell_one(false, lock)) bytes += sold;
    budget_.start_afresh();
    return bytes;
  }

  [[nodiscard]] totals count() const noexcept {
    const std::lock_guard lock{mutex_};
    return {budget_.held(), handed_out_, purchases_};
  }

 private:
  using lock_type = std::unique_lock<std::mutex>;

  segment_heap<slab>& heap_of(side home) noexcept {
    return home == side::host ? of_host_ : of_device_;
  }

  void observe(const allocation_request& request, std::size_t cached) noexcept {
    // A request that cannot be met is no peak, and it is not yet known whether this one can.
    const std::size_t in_use = handed_out_ > cached ? handed_out_ - cached : 0;
    budget_.observe(in_use + (request.bytes < budget_.held() ? request.bytes : 0));
  }

  [[nodiscard]] std::size_t slab_for(const allocation_request& request) const noexcept {
    return splits ? budget_.slab_for(request.bytes) / unit_ * unit_ : request.bytes;
  }

  segment& grow(const allocation_request& request, lock_type& lock) {
    while (budget_.exceeded_by(slab_for(request)) && sell_one(true, lock) != 0) {
    }
    try {
      return buy(request, slab_for(request), lock);
    } catch (const out_of_memory&) {
      return last_resort(request, lock);
    }
  }

  // The room may be held up in a slab that another thread is buying or giving back.
  segment& last_resort(const allocation_request& request, lock_type& lock) {
    do {
      while (in_transit_ != 0) arrived_.wait(lock);
      if (segment* found = heap_of(request.home).best_fit(request.bytes, request.alignment))
        return *found;
    } while (sell_one(false, lock) != 0);
    return buy(request, request.bytes, lock);
  }

  void leave(lock_type& lock) noexcept {
    ++in_transit_;
    lock.unlock();
  }

  void come_back(lock_type& lock) noexcept {
    lock.lock();
    if (--in_transit_ == 0) arrived_.notify_all();
  }

  segment& buy(allocation_request request, std::size_t bytes, lock_type& lock) {
    if (!budget_.within_limit(bytes)) {
      throw out_of_memory{"a pool that holds " + std::to_string(budget_.held()) +
                          " bytes cannot take " + std::to_string(bytes) +
                          " more within its limit of " + std::to_string(budget_.limit()) +
                          "; free some memory or raise pool_options::limit"};
    }
    request.bytes = bytes;
    if (request.alignment < unit_) request.alignment = unit_;
    auto whole = segment_heap<slab>::make_segment();
    auto made = std::make_unique<slab>(slab{std::nullopt, bytes, request.alignment, request.home});

    budget_.bought(bytes);
    leave(lock);
    try {
      open(*made, request);
    } catch (...) {
      come_back(lock);
      budget_.gave_back(bytes, false);
      throw;
    }
    come_back(lock);
    ++purchases_;
    whole->slab = made.release();
    whole->bytes = bytes;
    segment& added = *whole.release();
    heap_of(request.home).give_back(added);
    return added;
  }

  void open(slab& made, const allocation_request& request) {
    made.memory.emplace(upstream_.allocate(request));
    try {
      if (made.home == side::host) {
        made.host = upstream_.to_host(*made.memory, lifetime_handover(made.bytes, nullptr));
      }
    } catch (...) {
      upstream_.deallocate(*made.memory);
      throw;
    }
  }

  std::size_t sell_one(bool unasked, lock_type& lock) noexcept {
    auto whole = of_device_.take_idle_slab();
    if (!whole) whole = of_host_.take_idle_slab();
    if (!whole) return 0;
    leave(lock);
    {
      const std::unique_ptr<slab> sold{whole->slab};
      if (sold->host != nullptr) {
        insist_on([&] {
          upstream_.to_device(*sold->memory, lifetime_handover(sold->bytes, sold->host));
        });
      }
      upstream_.deallocate(*sold->memory);
    }
    come_back(lock);
    budget_.gave_back(whole->bytes, unasked);
    return whole->bytes;
  }

  D& upstream_;
  std::size_t unit_;
  mutable std::mutex mutex_;
  std::condition_variable arrived_;
  std::size_t in_transit_ = 0;  // Slabs that the budget counts, but that are in neither heap.
  pool_budget budget_;
  segment_heap<slab> of_host_{splits};
  segment_heap<slab> of_device_{splits};
  std::size_t handed_out_ = 0;
  std::size_t purchases_ = 0;
};

}  // namespace seam::detail
