#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <utility>

#include <seam/memory/detail/address_index.hpp>
#include <seam/memory/detail/after_capture.hpp>
#include <seam/memory/detail/block.hpp>
#include <seam/memory/detail/block_cache.hpp>
#include <seam/memory/detail/block_lifetime.hpp>
#include <seam/memory/detail/copy_order.hpp>
#include <seam/memory/detail/fence_pacer.hpp>
#include <seam/memory/detail/lost_results.hpp>
#include <seam/memory/detail/recording_list.hpp>
#include <seam/memory/detail/retired_blocks.hpp>
#include <seam/memory/detail/timeline.hpp>
#include <seam/memory/driver_traits.hpp>
#include <seam/memory/error.hpp>
#include <seam/memory/error_handler.hpp>

namespace seam::detail {

/// The state that the copies of a policy share: the driver, its queue's progress and its blocks.
template <driver D>
class domain : public std::enable_shared_from_this<domain<D>> {
  using traits = driver_traits<D>;
  static constexpr bool defers = traits::release == release_rule::defer && !traits::synchronous;

 public:
  template <class... Args>
  static std::shared_ptr<domain> create(Args&&... args) {
    return {new domain{std::in_place, std::forward<Args>(args)...}, &domain::shut_down};
  }

  [[nodiscard]] block<D>& acquire(const allocation_request& request) {
    if (block<D>* const spare = cache_.take(request)) return revive(*spare, request);
    return acquire_slowly(allocation_request{request});  // So that only this path spills it.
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

  /// The rest of `release`, for a block that had guards. It may end this domain.
  [[gnu::noinline]] void release_claimed(block<D>& freed,
                                         std::unique_lock<std::mutex> lock) noexcept {
    if (freed.claims.held() != 0) {
      freed.orphaned = this->weak_from_this().lock();
      traits::orphaned(driver, freed.memory);
      return;
    }
    const auto keep_alive = std::move(freed.orphaned);
    const auto lost_write = std::exchange(freed.lost_write, nullptr);
    const bool in_users_graph = std::exchange(freed.in_users_graph, false);
    if (in_users_graph) note_busy(freed);
    freed.identity = 0;
    freed.claimed.store(false, std::memory_order_relaxed);
    lock.unlock();
    if (lost_write) report(lost_write);
    // The graph is yet to be launched, and there is no telling for how long.
    if (in_users_graph && (!freed.adopted || freed.keeper) && is_capturing()) {
      return set_aside(kept_, freed, 0);
    }
    // The next owner of a container's memory would use it without a guard.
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

  /// Passes on the freed blocks whose work is over.
  void collect([[maybe_unused]] bool urgent) {
    resume_after_capture();
    if constexpr (!traits::synchronous) {
      while (block<D>* const finished = retired_.pop_finished(urgent)) dispose(*finished);
    }
  }

  /// Gives every spare block back to the driver; with `wait`, the retired ones too.
  void relieve(bool wait) {
    if (can_wait(retired_.work())) {
      if (wait) line.wait(retired_.work());
      collect(true);
    }
    destroy_spares();
  }

  /// Whether `relieve` has anything to give back.
  [[nodiscard]] bool has_freed_blocks() const noexcept {
    return !retired_.empty() || cache_.unused_bytes() != 0;
  }

  /// Whether a capture keeps the queue from being waited for, as far as the driver can tell.
  [[nodiscard]] bool is_capturing() noexcept {
    try {
      return traits::capturing(driver);
    } catch (const unsupported&) {
      return true;  // The null stream is unusable while another is being captured.
    } catch (...) {
      return false;
    }
  }

  /// Whether `line.wait(work)` is allowed now. It asks about the queue only if the wait would use
  /// it, since the user may have destroyed a queue whose work is over.
  [[nodiscard]] bool can_wait(ticket work) noexcept {
    constexpr bool hidden = requires { requires D::fence::hidden_by_capture; };
    return (hidden ? line.passed(work) : line.marked(work)) || !is_capturing();
  }

  /// Finishes the ends that a capture of this queue has put off, if that capture is over.
  void resume_after_capture() noexcept {
    if constexpr (capturable<D>) {
      if (!any_step_after_capture()) return;
      run_steps_after_capture(driver.queue(), [this] { return is_capturing(); });
    }
  }

  /// @throws unsupported in a forked child, which has no device and would wait for it for ever.
  void check_process() const {
    if (traits::synchronous || !made_in_.inherited()) return;
    throw unsupported{
        "this policy was opened before the process forked, and a child cannot reach its device; "
        "fork first, or start the child with exec"};
  }

  /// Keeps the threads of asynchronous copies for as long as this policy, so that the next copy
  /// need not start them again.
  void keep_workers(const std::shared_ptr<const void>& workers) noexcept {
    if (!keeps_workers_.exchange(true)) workers_ = workers;
  }

  [[nodiscard]] block_cache<D>& cache() noexcept { return cache_; }

  D driver;
  timeline<D> line{driver};
  fence_pacer<D> pacer{line};
  address_index<block<D>> index;  // By host address, and by device address where that differs.

 private:
  template <class... Args>
  explicit domain(std::in_place_t /*tag*/, Args&&... args) : driver(std::forward<Args>(args)...) {}

  static void shut_down(domain* self) noexcept {
    if (self->made_in_.inherited()) return;
    if constexpr (capturable<D>) {
      if (self->outlasts_capture()) return;
    }
    if constexpr (!traits::synchronous) {
      self->await(self->retired_.work());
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

  /// Puts off the end of the domain if a capture is in its way, and returns whether it did.
  bool outlasts_capture() noexcept {
    if (!kept_.empty() && is_capturing()) {
      // The graph uses those blocks, and no policy is left whose end could say for how long.
      static std::atomic<domain*> last_kept_for_good{nullptr};
      kept_for_good_before_ = last_kept_for_good.exchange(this);
      return true;
    }
    destroy_spares();
    bool can_end = can_wait(retired_.work());
    if constexpr (requires { driver.can_end(); }) can_end = can_end && driver.can_end();
    if (!can_end) after_capture(driver.queue(), [this] { shut_down(this); });
    return !can_end;
  }

  void set_aside(retired_blocks<D>& list, block<D>& freed, ticket work) noexcept {
    if (freed.adopted) forget_addresses(freed);  // The user may share that memory again.
    if constexpr (requires { driver.retired(freed.memory); }) driver.retired(freed.memory);
    list.push(freed, work);
  }

  void await([[maybe_unused]] ticket work) noexcept {
    if constexpr (!traits::synchronous) insist_on([&] { line.wait(work); });
  }

  static block<D>& revive(block<D>& spare, const allocation_request& request) noexcept {
    spare.bytes.store(request.bytes, std::memory_order_relaxed);
    spare.made_in = {};
    spare.live.store(true, std::memory_order_relaxed);
    return spare;
  }

  [[gnu::noinline]] block<D>& acquire_slowly(const allocation_request& request) {
    check_process();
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
      const bool freed_upstream = traits::free_cached_slots(driver);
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

  process_stamp made_in_;
  std::atomic<bool> keeps_workers_{false};
  std::shared_ptr<const void> workers_;
  retired_blocks<D> retired_{line};
  retired_blocks<D> kept_{line};  // Freed during the user's own capture, whose graph uses them.
  domain* kept_for_good_before_ = nullptr;  // Keeps such domains reachable, for leak checkers.
  block_cache<D> cache_{*this};
};

}  // namespace seam::detail
