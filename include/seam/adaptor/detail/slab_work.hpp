#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <seam/memory/detail/domain.hpp>
#include <seam/memory/error_handler.hpp>

namespace seam::detail {

/// The work that may still be using the freed parts of one slab: a ticket for each queue. A queue
/// is named by the domain of the pool's upstream on it.
template <driver D>
class slab_work {
 public:
  /// Notes that a part was freed, which the work now on `queue` may be using.
  void add(domain<D>& queue) noexcept {
    const std::exception_ptr no_room = failure_of([&] {
      const std::lock_guard lock{mutex_};
      std::erase_if(uses_, [&](const use& old) { return old.queue.get() == &queue; });
      uses_.push_back({queue.shared_from_this(), queue.line.now()});
    });
    if (no_room) insist_on([&] { queue.line.finish(); });
  }

  /// Puts `queue` behind that work, and returns whether any may be left.
  bool order_before(domain<D>& queue) {
    const std::vector<use> uses = pending();
    if (uses.empty()) return false;
    const bool capturing = driver_traits<D>::capturing(queue.driver);
    bool busy = false;
    for (const auto& [other, work] : uses) {
      if (other.get() == &queue && capturing) {
        busy = true;
        continue;
      }
      other->line.mark(work);
      if (other->line.poll(work)) continue;
      if (other.get() == &queue || (!capturing && follow(queue.driver, other->line, work))) {
        busy = true;
      } else {
        other->line.wait(work);
      }
    }
    return busy;
  }

  /// Whether the work is over. It does not wait, and says no if the driver cannot tell. Unless
  /// it is `patient`, work that has no fence yet will most likely look pending.
  [[nodiscard]] bool is_over(bool patient) noexcept {
    bool over = true;
    const std::exception_ptr unknown = failure_of([&] {
      for (const auto& [queue, work] : pending()) {
        if (!patient) queue->line.mark(work);
        over = over && queue->line.is_over(work);
      }
    });
    return over && !unknown;
  }

  /// False if some of the work has no fence, and its queue is being captured.
  [[nodiscard]] bool can_wait() noexcept {
    const std::lock_guard lock{mutex_};
    for (const auto& [queue, work] : uses_) {
      if (!queue->can_wait(work)) return false;
    }
    return true;
  }

  void wait() {
    for (const auto& [queue, work] : pending()) queue->line.wait(work);
  }

 private:
  struct use {
    std::shared_ptr<domain<D>> queue;
    ticket work;
  };

  static bool follow([[maybe_unused]] D& later, [[maybe_unused]] timeline<D>& earlier,
                     [[maybe_unused]] ticket work) {
    if constexpr (requires { later.join(*earlier.fence_behind(work)); }) {
      if (const auto fence = earlier.fence_behind(work)) later.join(*fence);
      return true;
    } else {
      return false;
    }
  }

  std::vector<use> pending() {
    const std::lock_guard lock{mutex_};
    std::vector<use> left;
    for (const use& each : uses_) {
      if (!each.queue->line.passed(each.work)) left.push_back(each);
    }
    return left;
  }

  std::mutex mutex_;
  std::vector<use> uses_;
};

}  // namespace seam::detail
