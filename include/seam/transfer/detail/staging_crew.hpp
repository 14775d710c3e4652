#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <forward_list>
#include <memory>
#include <mutex>
#include <thread>

#include <seam/platform/processor.hpp>
#include <seam/platform/shared_by_key.hpp>
#include <seam/transfer/detail/prefaulter.hpp>
#include <seam/transfer/detail/staging_plan.hpp>
#include <seam/transfer/detail/worker_pool.hpp>

namespace seam::detail {

/// The workers of one or more staging engines. Each worker goes round the engines that have
/// unfinished transfers, and takes one step of each.
class staging_crew {
 public:
  /// Waking a thread takes about as long as sending a window, so an idle one looks a little longer.
  static constexpr std::chrono::microseconds spin{200};
  static constexpr std::chrono::microseconds shortest_nap{25};

  /// What the workers know of one engine. A seat is reused and never freed, so they need no lock to
  /// look at it.
  struct seat {
    std::atomic<void*> engine{nullptr};  ///< Null while the seat is free.
    bool (*step)(void* engine) noexcept = nullptr;
    seat* next = nullptr;
    std::atomic<std::size_t> transfers{0};  ///< The engine counts its unfinished ones here.
    prefaulter pages;
    alignas(line_bytes) std::atomic<std::size_t> visitors{0};  ///< The workers inside the engine.
  };

  /// Engines share a crew unless the user chose their `threads`. With more threads than CPUs, one
  /// that is preempted in a copy would hold up its whole ring.
  [[nodiscard]] static std::shared_ptr<staging_crew> of(const staging_plan& plan) {
    if (!plan.shares_workers) return std::make_shared<staging_crew>(plan.copiers);
    return shared_by_key<staging_crew, std::size_t>::get(plan.copiers, plan.copiers);
  }

  explicit staging_crew(std::size_t copiers) noexcept : copiers_{copiers} {}

  [[nodiscard]] worker_pool<staging_crew>& workers() noexcept { return workers_; }

  /// From now on the workers call `engine.step()` whenever the seat counts a transfer.
  template <class Engine>
  [[nodiscard]] seat& join(Engine& engine) {
    const std::lock_guard lock{mutex_};
    seat* free = first_;
    while (free != nullptr && free->step != nullptr) free = free->next;
    if (free == nullptr) {
      free = &seats_.emplace_front();
      free->next = first_;
      first_ = free;
    }
    free->step = [](void* self) noexcept { return static_cast<Engine*>(self)->step(); };
    free->engine = &engine;
    return *free;
  }

  /// Returns when no worker is inside the engine any more, so do not call it from there.
  void leave(seat& taken) noexcept {
    taken.engine = nullptr;
    while (taken.visitors != 0) std::this_thread::yield();
    taken.transfers = 0;  // The workers may not have passed over a withdrawn transfer yet.
    const std::lock_guard lock{mutex_};
    taken.step = nullptr;
  }

  bool step() noexcept {
    bool progress = false;
    for (seat* each = first_; each != nullptr; each = each->next) {
      if (is_busy(*each) ? visit(*each) : each->pages.step()) progress = true;
    }
    return progress;
  }

  [[nodiscard]] bool busy() const noexcept {
    const seat* each = first_;
    while (each != nullptr && !is_busy(*each)) each = each->next;
    return each != nullptr;
  }

  [[nodiscard]] std::size_t thread_limit() const noexcept { return copiers_; }

 private:
  static bool is_busy(const seat& each) noexcept {
    return each.transfers != 0 && each.engine != nullptr;
  }

  static bool visit(seat& each) noexcept {
    ++each.visitors;
    // The engine may have left meanwhile, and the seat's next one may still be under construction.
    void* const engine = each.engine;
    const bool progress = engine != nullptr && each.transfers != 0 && each.step(engine);
    --each.visitors;
    return progress;
  }

  std::size_t copiers_;
  std::mutex mutex_;
  std::forward_list<seat> seats_;
  std::atomic<seat*> first_{nullptr};
  worker_pool<staging_crew> workers_{*this};  // Last, so that the threads stop first.
};

}  // namespace seam::detail
