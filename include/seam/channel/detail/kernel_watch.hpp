#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <seam/memory/driver_traits.hpp>
#include <seam/platform/polling.hpp>

namespace seam::detail {

/// Finds out whether a channel's kernel has returned, which the kernel itself does not say.
template <driver D>
class kernel_watch {
 public:
  /// `memory` is what the ends of a thread share with the channel.
  kernel_watch(D& device, const std::shared_ptr<const void>& memory) noexcept
      : driver_{device}, memory_{memory} {}

  /// Never blocks. `started` says that the kernel has been heard from: until then, an idle queue
  /// may only mean that the launch is still to come.
  /// @throws error if the kernel faulted.
  [[nodiscard]] bool has_returned([[maybe_unused]] bool started) {
    if constexpr (driver_traits<D>::synchronous) {
      if (memory_.use_count() != 1) return false;
      // `use_count` orders nothing. Dropping a copy acquires all that the thread did.
      static_cast<void>(std::shared_ptr<const void>{memory_});
      return true;
    } else {
      if (!fence_) {
        fence_ = driver_.record();
        behind_kernel_ = started;
      }
      if (!driver_.reached(*fence_)) return false;
      if (!behind_kernel_) fence_.reset();
      return behind_kernel_;
    }
  }

  /// Waits for all the work on the queue, and returns false if that takes more than `limit_ns`.
  [[nodiscard]] bool wait_for_queue(std::uint64_t limit_ns) {
    const typename D::fence last = driver_.record();
    const std::uint64_t start = clock_ns();
    for (std::uint64_t waited = 0; !driver_.reached(last); waited = clock_ns() - start) {
      if (waited > limit_ns) return false;
      back_off(waited);
    }
    return true;
  }

 private:
  D& driver_;
  const std::shared_ptr<const void>& memory_;
  std::optional<typename D::fence> fence_;
  bool behind_kernel_ = false;
};

}  // namespace seam::detail
