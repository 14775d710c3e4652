#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <utility>

#include <seam/memory/detail/address_index.hpp>
#include <seam/memory/detail/block.hpp>
#include <seam/memory/detail/block_cache.hpp>
#include <seam/memory/detail/block_lifetime.hpp>
#include <seam/memory/detail/capture_observer.hpp>
#include <seam/memory/detail/check_hooks.hpp>
#include <seam/memory/detail/copy_order.hpp>
#include <seam/memory/detail/lost_results.hpp>
#include <seam/memory/detail/queue_state.hpp>
#include <seam/memory/detail/retired_blocks.hpp>
#include <seam/memory/detail/timeline.hpp>
#include <seam/memory/driver_traits.hpp>
#include <seam/memory/error.hpp>
#include <seam/memory/error_handler.hpp>

namespace seam::detail {

/// The state that all handles of one policy share: the driver and its queue, and the blocks from
/// their allocation until the driver has them back.
template <driver D>
class domain : public std::enable_shared_from_this<domain<D>>, public queue_state<D> {
  using traits = driver_traits<D>;
  static_assert(sizeof(check_hooks<D>) != 0);  // Naming its size runs its checks.
  static constexpr bool defers = traits::release == release_rule::defer && !traits::synchronous;

 public:
  using queue_state<D>::driver;
  using queue_state<D>::line;
  using queue_state<D>::is_capturing;

  template <class... Args>
  static std::shared_ptr<domain> create(Args&&... args) {
    return {new domain{std::in_place, std::forward<Args>(args)...}, &domain::shut_down};
  }

  [[nodiscard]] block<D>& acquire(const allocation_request& request) {
    if (block<D>* const spare = cache_.take(request)) return revive(*spare, request);
    return acquire_slowly(allocation_request{request});  // Only this path stores a copy.
  }

  /// A block over memory that the user owns, or else `keeper`, which ends after the block. Such
  /// memory comes from another library, whose views may overlap each other and this policy's own.
  [[nodiscard]] block<D>& adopt(const allocation_request& request, void* existing,
                                std::shared_ptr<void> keeper = nullptr) {
    const bool may_overlap = keeper != nullptr;
    block<D>& made =
        make_block(*this, request, driver.adopt(request, existing), false, may_overlap);
    made.adopted = true;
    made.keeper = std::move(keeper);
    return made;
  }

  /// Frees a block, now or when its guards and their work have ended.
  void release(block<D>& freed) noexcept {
    freed.live.store(false, std::memory_order_relaxed);
    if (freed.made_in.inherited()) return;
    if (!freed.claimed.load(std::memory_order_relaxed)) return dispose(freed);
    release_claimed(freed, std::unique_lock{freed.mutex});
  }

  /// Frees the block that the host knows by `pointer`; false if there is none. `container` is
  /// the allocator or resource through which a container frees it, if one does.
  [[nodiscard]] bool release_at(const void* pointer, const void* container = nullptr) noexcept {
    block<D>* const found = index.find_start(pointer);
    // Without the hint, g++ takes the pointers for unequal, and compiles a free as a cold path.
    if (found == nullptr || found->host != pointer || found->adopted ||
        !found->live.load(std::memory_order_relaxed)) [[unlikely]] {
      return false;
    }
    if (found->claimed.load(std::memory_order_relaxed)) report_lost_results(*found, container);
    just_allocated.by = nullptr;
    if (copies().any()) [[unlikely]] {
      copies().part_with(host_bytes({found->host, found->capacity}), nullptr);
    }
    release(*found);
    return true;
  }

  /// The rest of `release`, for a block that had guards. If the block was the last thing to keep
  /// this domain alive, the domain ends before the call returns.
  [[gnu::noinline]] void release_claimed(block<D>& freed,
                                         std::unique_lock<std::mutex> lock) noexcept {
    if (freed.claims.held() != 0) {
      freed.orphaned = this->weak_from_this().lock();
      traits::notify(driver, freed.memory, block_event::orphaned);
      return;
    }
    const auto keep_alive = std::move(freed.orphaned);
    const auto lost_write = std::exchange(freed.lost_write, nullptr);
    const bool in_users_graph = std::exchange(freed.in_users_graph, false);
    if (in_users_graph) note_busy(freed);
    freed.identity = 0;
    freed.changes_hands.store(false, std::memory_order_relaxed);
    freed.claimed.store(false, std::memory_order_relaxed);
    lock.unlock();
    if (lost_write) report(lost_write);
    // The user's graph is yet to be launched, and seam cannot tell when its last launch is over.
    if (in_users_graph && (!freed.adopted || freed.keeper) && is_capturing()) {
      return set_aside(kept_, freed, 0);
    }
    // A container's block must be idle before it is reused: its next owner takes no guard that
    // could wait for the work.
    const bool when_idle = std::exchange(freed.reuse_when_idle, false) || !traits::orders_memory ||
                           freed.home == side::host;
    if (!traits::synchronous && when_idle && !freed.adopted) {
      // Nothing can be waited for during a capture.
      if (const ticket work = pending_work(freed);
          !line.passed(work) && (defers || is_capturing())) {
        return retire(freed, work);
      }
    }
    // A spare block keeps its pending claims, so its next owner's guards follow that work.
    dispose(freed);
  }

  /// Keeps a freed block out of use until a later call finds `work` over.
  void retire(block<D>& freed, ticket work) noexcept { set_aside(retired_, freed, work); }

  /// Caches or frees the retired blocks whose work is over. `urgent` records a fence for the rest.
  void collect([[maybe_unused]] bool urgent) {
    resume_after_capture();
    if constexpr (!traits::synchronous) {
      while (block<D>* const finished = retired_.pop_finished(urgent)) dispose(*finished);
    }
  }

  /// Gives every spare block back to the driver; with `wait`, the retired ones too.
  void relieve(bool wait) {
    if (this->can_wait(retired_.work())) {
      if (wait) line.wait(retired_.work());
      collect(true);
    }
    destroy_spares();
  }

  /// Whether `relieve` has anything to give back.
  [[nodiscard]] bool has_freed_blocks() const noexcept {
    return !retired_.empty() || cache_.unused_bytes() != 0;
  }

  /// Ends the policies and graphs that a capture of this queue kept from ending, if that capture is
  /// over.
  void resume_after_capture() noexcept { observer_of<D>::resume(*this); }

  /// Keeps the threads of asynchronous copies for as long as this policy, so that the next copy
  /// need not start them again.
  void keep_workers(const std::shared_ptr<const void>& workers) noexcept {
    if (!keeps_workers_.exchange(true)) workers_ = workers;
  }

  [[nodiscard]] block_cache<D>& cache() noexcept { return cache_; }

  address_index<block<D>> index;  // By host address, and by device address where that differs.

 private:
  friend observer_of<D>;

  template <class... Args>
  explicit domain(std::in_place_t tag, Args&&... args)
      : queue_state<D>{tag, std::forward<Args>(args)...} {}

  static void shut_down(domain* self) noexcept {
    if (self->made_in.inherited() || observer_of<D>::puts_off_end(*self)) return;
    if constexpr (!traits::synchronous) {
      insist_on([&] { self->line.wait(self->retired_.work()); });
      while (block<D>* const left = self->retired_.pop_any()) destroy_block(*left);
    }
    while (block<D>* const left = self->kept_.pop_any()) {
      note_busy(*left);
      destroy_block(*left);
    }
    self->destroy_spares();
    while (block<D>* const left = self->index.any()) {
      if constexpr (requires { self->driver.leaked(left->memory); }) {
        self->driver.leaked(left->memory);
        destroy_block(*left);
      } else {
        return;  // Memory that was never freed may still be in use, and it needs its driver.
      }
    }
    delete self;
  }

  void set_aside(retired_blocks<D>& list, block<D>& freed, ticket work) noexcept {
    if (freed.adopted) forget_addresses(freed);  // The user may share that memory again.
    traits::notify(driver, freed.memory, block_event::retired);
    list.push(freed, work);
  }

  static block<D>& revive(block<D>& spare, const allocation_request& request) noexcept {
    spare.bytes.store(request.bytes, std::memory_order_relaxed);
    spare.made_in = {};
    spare.live.store(true, std::memory_order_relaxed);
    return spare;
  }

  [[gnu::noinline]] block<D>& acquire_slowly(const allocation_request& request) {
    this->check_process();
    resume_after_capture();
    if (!retired_.empty() && !is_capturing()) collect(false);
    if (block<D>* const spare = cache_.take(request)) return revive(*spare, request);
    allocation_request rounded = request;
    while (block<D>* const surplus = cache_.make_room(rounded)) destroy_blocks(surplus);
    bool busy = false;
    typename D::memory memory = allocate_or_retry(rounded, busy);
    block<D>& made = make_block(*this, rounded, std::move(memory), busy);
    cache_.note_new(made, request);
    return revive(made, request);
  }

  typename D::memory allocate(const allocation_request& request, [[maybe_unused]] bool& busy) {
    if constexpr (traits::orders_memory) {
      if (request.home == side::device) return driver.allocate_in_order(request, busy);
    }
    return driver.allocate(request);
  }

  typename D::memory allocate_or_retry(const allocation_request& request, bool& busy) {
    try {
      return allocate(request, busy);
    } catch (const out_of_memory&) {
      const bool freed_upstream = free_upstream_slots(driver);
      if (!freed_upstream && traits::release != release_rule::defer && !has_freed_blocks()) throw;
      relieve(true);
    }
    return allocate(request, busy);
  }

  [[gnu::always_inline]] void dispose(block<D>& freed) noexcept {
    if (freed.adopted || !cache_.put(freed)) return destroy_or_retire(freed);
    destroy_blocks(cache_.surplus());
  }

  void destroy_spares() noexcept {
    while (block<D>* const spares = cache_.flush()) destroy_blocks(spares);
  }

  std::atomic<bool> keeps_workers_{false};
  std::shared_ptr<const void> workers_;
  retired_blocks<D> retired_{line};
  retired_blocks<D> kept_{line};  // Freed during the user's own capture, whose graph uses them.
  domain* kept_for_good_before_ = nullptr;  // Keeps such domains reachable, for leak checkers.
  block_cache<D> cache_{*this};
};

}  // namespace seam::detail
