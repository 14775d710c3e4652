#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <seam/adaptor/detail/pool_budget.hpp>
#include <seam/adaptor/detail/pool_refusals.hpp>
#include <seam/adaptor/detail/segment_heap.hpp>
#include <seam/adaptor/detail/slab.hpp>
#include <seam/adaptor/detail/upstream_calls.hpp>
#include <seam/memory/driver_traits.hpp>
#include <seam/memory/error.hpp>

namespace seam::detail {

/// What a pool holds from upstream. No upstream call is made under its lock, since one may take a
/// millisecond or wait for the device. Idle slabs are given back only if that can serve a request,
/// so one that is refused changes nothing.
template <driver D>
class slab_store {
  using heap = segment_heap<slab<D>>;
  using lock_type = std::unique_lock<std::mutex>;

 public:
  using segment = typename heap::segment;

  static constexpr bool can_split =
      D::splittable && driver_traits<D>::pointers && !driver_traits<D>::indivisible;

  const bool splits;

  slab_store(D& upstream, const pool_options& options, std::size_t unit) noexcept
      : splits{can_split && !options.exact}, upstream_{upstream}, unit_{unit}, budget_{options} {}

  slab_store(const slab_store&) = delete;
  slab_store& operator=(const slab_store&) = delete;
  ~slab_store() {
    lock_type lock{mutex_};
    release_all_idle(why::needed, lock);
  }

  [[nodiscard]] std::size_t exact_above() const noexcept { return budget_.exact_above(); }
  [[nodiscard]] bool is_exact(std::size_t bytes) const noexcept { return bytes > exact_above(); }

  /// Returns a segment for the request. `cached` is how many of the bytes that were handed out lie
  /// unused in the pool's caches. If no slab of the request's side and alignment has room or can be
  /// bought, the segment comes from a slab of another kind.
  [[nodiscard]] segment& take(allocation_request request, std::size_t cached) {
    request.alignment = std::max(request.alignment, unit_);
    lock_type lock{mutex_};
    if (segment* const found = best_fit(request)) return hand_out(*found, request, cached);
    // Upstream may well refuse a request that is far larger than the pool, so for such a one no
    // idle slab is freed until it has succeeded.
    const bool modest = request.bytes / 2 <= budget_.held();
    if (modest && fits_limit(request.bytes)) {
      release_surplus(slab_for(request), expected_use(request, cached), lock);
    }
    segment& taken = hand_out(grow(request, lock), request, cached);
    if (!modest) release_surplus(0, 0, lock);
    return taken;
  }

  /// Takes a new slab of the request's size, on which no work is pending.
  [[nodiscard]] segment& take_new(allocation_request request, std::size_t cached) {
    request.alignment = std::max(request.alignment, unit_);
    lock_type lock{mutex_};
    make_room(request.bytes, lock);
    return hand_out(add(buy(request, request.bytes, lock)), request, cached);
  }

  void give_back(segment& freed) noexcept {
    const std::lock_guard lock{mutex_};
    handed_out_ -= freed.bytes;
    heap_.give_back(freed);
  }

  /// What `take` would have to do.
  [[nodiscard]] pool_prospect assess(allocation_request request, std::size_t cached) noexcept {
    request.alignment = std::max(request.alignment, unit_);
    const std::lock_guard lock{mutex_};
    if (best_fit(request) != nullptr) return pool_prospect::fits;
    const std::size_t kept = splits ? budget_.held() : kept_bytes();
    return budget_.exceeded_by(kept + slab_for(request), expected_use(request, cached))
               ? pool_prospect::grows_too_much
               : pool_prospect::grows;
  }

  /// Buys the room for `count` blocks, all or none, and keeps it until `trim` or the limit needs
  /// it.
  void reserve(allocation_request each, std::size_t count) {
    each.alignment = unit_;
    lock_type lock{mutex_};
    // In one slab if they can share one, and the padding between them stays within the limit.
    const std::size_t together = round_up(each.bytes, unit_) * (count - 1) + each.bytes;
    if (splits && fits_limit(together)) {
      each.bytes = together;
      count = 1;
    }
    make_room(each.bytes * count, lock);
    std::vector<purchase> bought;
    try {
      while (bought.size() < count) {
        make_room(each.bytes, lock);
        bought.emplace_back();
        bought.back() = buy(each, each.bytes, lock);
      }
    } catch (...) {
      for (purchase& undone : bought) release(std::move(undone.memory), false, lock);
      throw;
    }
    for (purchase& made : bought) add(std::move(made)).slab->reserved = true;
    budget_.note_reserve(each.bytes * count);
  }

  /// Gives back every idle slab whose work is over, and returns their size.
  std::size_t trim() noexcept {
    lock_type lock{mutex_};
    const std::size_t bytes = release_all_idle(why::asked, lock);
    budget_.forget_history();
    return bytes;
  }

  [[nodiscard]] pool_totals count() const noexcept {
    const std::lock_guard lock{mutex_};
    return {budget_.held(), handed_out_, purchases_};
  }

 private:
  /// Why an idle slab is given back. Only for `needed` does the store wait for the slab's work.
  enum class why : unsigned char { surplus, asked, needed };

  /// A slab that the budget counts, but that is in no heap yet.
  struct purchase {
    typename heap::slab_records records;
    std::unique_ptr<slab<D>> memory;
  };

  /// The size of the slabs that live blocks keep.
  [[nodiscard]] std::size_t kept_bytes() const noexcept {
    return budget_.held() - heap_.idle_bytes();
  }

  [[nodiscard]] std::size_t room() const noexcept {
    return budget_.limit() - budget_.held() - calls_.on_order();
  }

  [[nodiscard]] bool fits_limit(std::size_t bytes) const noexcept {
    return bytes <= budget_.limit() - kept_bytes();
  }

  [[nodiscard]] std::size_t in_use(std::size_t cached) const noexcept {
    return handed_out_ - std::min(handed_out_, cached);
  }

  [[nodiscard]] std::size_t expected_use(const allocation_request& request,
                                         std::size_t cached) const noexcept {
    return in_use(cached) + (request.bytes < budget_.held() ? request.bytes : 0);
  }

  /// Where slabs are not split, one serves requests down to half its size.
  segment* best_fit(const allocation_request& request) noexcept {
    segment* const found = heap_.best_fit(request);
    if (found == nullptr || found->bytes == request.bytes) return found;
    if (splits) {
      const bool tradable = heap::is_whole(*found) && !found->slab->reserved;
      return tradable && budget_.would_strand(found->bytes, request.bytes) ? nullptr : found;
    }
    return is_exact(request.bytes) || found->bytes / 2 > request.bytes ? nullptr : found;
  }

  segment& hand_out(segment& free, const allocation_request& request, std::size_t cached) {
    segment& taken = heap_.take(free, request);
    handed_out_ += taken.bytes;
    budget_.note_use(in_use(cached));
    return taken;
  }

  /// Finds room for a request that no free segment of its own kind holds, usually in a new slab.
  segment& grow(const allocation_request& request, lock_type& lock) {
    try {
      while (request.bytes > room()) {
        if (segment* const found = best_fit(request)) return *found;
        make_some_room(request.bytes, lock);
      }
      return add(buy(request, slab_for(request), lock));
    } catch (const out_of_memory&) {
      if (segment* const found = splits ? heap_.any_fit(request) : nullptr) return *found;
      throw;
    }
  }

  [[nodiscard]] std::size_t slab_for(const allocation_request& request) const noexcept {
    if (!splits || is_exact(request.bytes)) return request.bytes;
    return std::max(std::min(budget_.slab_bytes(), room()) / unit_ * unit_, request.bytes);
  }

  /// Sees to it that `bytes` more are within the limit.
  void make_room(std::size_t bytes, lock_type& lock) {
    while (bytes > room()) make_some_room(bytes, lock);
  }

  void make_some_room(std::size_t bytes, lock_type& lock) {
    // Another thread's slab may be on its way in or out.
    if (calls_.any() && bytes <= budget_.limit()) return calls_.wait_for_one(lock);
    if (!fits_limit(bytes)) throw_over_limit(bytes, budget_.limit(), kept_bytes());
    if (release_idle(why::needed, lock) == 0) throw_busy_in_capture(bytes);
  }

  /// Buys `preferred` bytes, or failing that just the request, in place of the idle slabs.
  purchase buy(const allocation_request& request, std::size_t preferred, lock_type& lock) {
    try {
      return buy_exactly(request, preferred, lock);
    } catch (const out_of_memory&) {
      const std::size_t idle = heap_.idle_bytes();
      if (idle == 0 && preferred == request.bytes) throw;
      if (idle != 0 && request.bytes > idle && !upstream_has(request, request.bytes - idle, lock))
        throw;
    }
    release_all_idle(why::needed, lock);
    make_room(request.bytes, lock);
    return buy_exactly(request, request.bytes, lock);
  }

  purchase buy_exactly(allocation_request request, std::size_t bytes, lock_type& lock) {
    request.bytes = bytes;
    purchase made;
    {
      const upstream_calls::call unlocked{calls_, bytes, lock};
      made.memory = std::make_unique<slab<D>>(upstream_, request);
    }
    budget_.note_purchase(bytes);
    ++purchases_;
    return made;
  }

  /// Whether upstream could give `bytes` now. The only way to find out is to allocate and free
  /// them.
  bool upstream_has(allocation_request request, std::size_t bytes, lock_type& lock) {
    request.bytes = bytes;
    const upstream_calls::call unlocked{calls_, 0, lock};
    try {
      const slab<D> trial{upstream_, request};
      return true;
    } catch (const out_of_memory&) {
      return false;
    }
  }

  segment& add(purchase made) noexcept {
    return heap_.add(std::move(made.memory), std::move(made.records));
  }

  void release_surplus(std::size_t more, std::size_t use, lock_type& lock) noexcept {
    while (budget_.exceeded_by(budget_.held() + more, use) &&
           release_idle(why::surplus, lock) != 0) {
    }
  }

  /// Gives one idle slab back, and returns its size.
  std::size_t release_idle(why cause, lock_type& lock) noexcept {
    const auto is_over = [=](slab<D>& idle) { return idle.work.is_over(cause == why::asked); };
    auto unused = heap_.take_idle_slab(is_over);
    if (!unused && cause == why::needed) {
      unused = heap_.take_idle_slab([](slab<D>& idle) { return idle.work.can_wait(); });
    }
    return release(std::move(unused), cause == why::surplus, lock);
  }

  std::size_t release_all_idle(why cause, lock_type& lock) noexcept {
    std::size_t bytes = 0;
    while (const std::size_t released = release_idle(cause, lock)) bytes += released;
    return bytes;
  }

  std::size_t release(std::unique_ptr<slab<D>> unused, bool surplus, lock_type& lock) noexcept {
    if (!unused) return 0;
    const std::size_t bytes = unused->bytes;
    {
      const upstream_calls::call unlocked{calls_, 0, lock};
      unused.reset();
    }
    budget_.note_release(bytes, surplus);
    return bytes;
  }

  D& upstream_;
  std::size_t unit_;
  mutable std::mutex mutex_;
  upstream_calls calls_;
  pool_budget budget_;
  heap heap_{splits};
  std::size_t handed_out_ = 0;
  std::size_t purchases_ = 0;
};

}  // namespace seam::detail
