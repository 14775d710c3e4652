#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

#include <seam/adaptor/detail/pool_driver.hpp>
#include <seam/adaptor/detail/spare_blocks.hpp>
#include <seam/memory/detail/domain.hpp>

namespace seam::detail {

/// The fast half of a pool. A freed block keeps its record and its place in the address index, so
/// that handing it out again is a pop from the thread's own list.
template <backend B>
class block_cache<pool_driver<B>> {
 public:
  using block_type = block<pool_driver<B>>;

  explicit block_cache(domain<pool_driver<B>>& of) noexcept
      : domain_{of}, driver_{of.driver}, classes_{of.driver.classes} {
    driver_.own_domain = &of;
  }

  block_type* take(const allocation_request& request) noexcept {
    const unsigned size_class = class_of(request);
    if (size_class >= uncached) return nullptr;
    shard& own = own_shard();
    const std::lock_guard lock{own.lock};
    own.allocating = true;
    block_type* const spare = own.pop(request.home, size_class);
    if (spare != nullptr) count(own, request.bytes);
    return spare;
  }

  [[gnu::always_inline]] bool put(block_type& freed) noexcept {
    if (freed.size_class >= uncached) return false;
    shard& own = own_shard();
    const std::lock_guard lock{own.lock};
    if (!own.enlisted) enlist(own);
    own.push(freed);
    count(own, 0 - freed.bytes.load(std::memory_order_relaxed));
    return true;
  }

  [[nodiscard]] bool can_end() noexcept { return driver_.can_end(); }

  block_type* make_room(allocation_request& request) noexcept {
    using prospect = pool_prospect;
    request.bytes = driver_.rounded(request.bytes);
    prospect ahead = driver_.store.assess(request, unused_bytes());
    if (ahead == prospect::fits) return nullptr;
    if (block_type* const abandoned = take_abandoned(request)) return abandoned;
    // Before the pool grows, it takes the blocks that its other queues have freed.
    driver_.family->for_each_other(domain_, [&](domain<pool_driver<B>>& other) {
      while (ahead != prospect::fits && request.home == side::device && !other.is_capturing()) {
        block_type* const spares = other.cache().flush();
        if (spares == nullptr) return;
        destroy_blocks(spares);
        ahead = driver_.store.assess(request, unused_bytes());
      }
    });
    return ahead == prospect::grows_too_much ? flush() : nullptr;
  }

  static block_type* surplus() noexcept { return nullptr; }

  void note_new(block_type& made, const allocation_request& request) noexcept {
    made.size_class = class_of(request);
    if (made.size_class >= uncached) return;
    owned_.fetch_add(made.memory.part->bytes, std::memory_order_relaxed);
    shard& own = own_shard();
    const std::lock_guard lock{own.lock};
    if (!own.enlisted) enlist(own);
    count(own, request.bytes);
  }

  /// Removes and returns the list of spare blocks with the most bytes, which is the likeliest to be
  /// left over from an earlier phase of the program.
  block_type* flush() noexcept {
    for (;;) {
      std::size_t most = 0;
      shard* in = nullptr;
      std::pair<side, unsigned> fullest{};
      for (shard& each : shards_) {
        const std::lock_guard lock{each.lock};
        each.visit_stock([&](side home, unsigned size_class, std::size_t blocks) {
          if (blocks * classes_.bytes(size_class) <= most) return;
          most = blocks * classes_.bytes(size_class);
          in = &each;
          fullest = {home, size_class};
        });
      }
      if (in == nullptr) return nullptr;
      const std::lock_guard lock{in->lock};
      if (block_type* const list = in->pop_all(fullest.first, fullest.second)) return disown(list);
    }
  }

  /// The bytes that the store has handed out, but that are spare blocks or rounding.
  [[nodiscard]] std::size_t unused_bytes() const noexcept {
    std::size_t in_use = 0;
    for (std::uint32_t left = enlisted_.load(std::memory_order_relaxed); left != 0;
         left &= left - 1) {
      const shard& each = shards_[static_cast<std::size_t>(std::countr_zero(left))];
      in_use += each.in_use.load(std::memory_order_relaxed);
    }
    const std::size_t owned = owned_.load(std::memory_order_relaxed);
    return owned > in_use ? owned - in_use : 0;
  }

 private:
  using shard = spare_blocks<block_type>;

  static constexpr unsigned uncached = pool_driver<B>::cached_classes;
  static_assert(uncached == shard::classes);

  [[nodiscard]] unsigned class_of(const allocation_request& request) const noexcept {
    const bool cached = request.alignment <= classes_.unit() && request.bytes <= largest_;
    return cached ? classes_.of(request.bytes) : uncached;
  }

  shard& own_shard() noexcept { return shards_[thread_number() % shards_.size()]; }

  /// Marks a shard as used. `unused_bytes` runs for every new block, so it reads only the marked
  /// shards.
  [[gnu::cold, gnu::noinline]] void enlist(shard& locked) noexcept {
    locked.enlisted = true;
    enlisted_.fetch_or(std::uint32_t{1} << (&locked - shards_.data()), std::memory_order_relaxed);
  }

  static void count(shard& locked, std::size_t bytes) noexcept {
    locked.in_use.store(locked.in_use.load(std::memory_order_relaxed) + bytes,
                        std::memory_order_relaxed);
  }

  // Takes a spare block from a thread that only frees or has ended, and so will never use it. A
  // thread that allocates keeps its spare blocks, because it would only take them back.
  block_type* take_abandoned(const allocation_request& request) noexcept {
    const unsigned size_class = class_of(request);
    for (shard& each : shards_) {
      if (size_class >= uncached || &each == &own_shard()) continue;
      const std::lock_guard lock{each.lock};
      if (std::exchange(each.allocating, false)) continue;
      if (block_type* const list = each.pop_all(request.home, size_class)) return disown(list);
    }
    return nullptr;
  }

  block_type* disown(block_type* list) noexcept {
    for (const block_type* each = list; each != nullptr; each = each->next) {
      owned_.fetch_sub(each->memory.part->bytes, std::memory_order_relaxed);
    }
    return list;
  }

  domain<pool_driver<B>>& domain_;
  pool_driver<B>& driver_;
  const size_classes classes_;
  const std::size_t largest_ = driver_.largest_cached();
  std::array<shard, 32> shards_{};
  std::atomic<std::uint32_t> enlisted_{0};  // A bit for each shard that was ever used.
  std::atomic<std::size_t> owned_{0};  // The bytes of all blocks that belong here, spare or not.
};

}  // namespace seam::detail
