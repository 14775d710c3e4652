#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>

#include <seam/platform/process_wide.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// Counts an engine's unfinished transfers, and shares the CPUs out among the engines that have
/// any. With more threads than CPUs, one that is preempted in a copy would hold up its whole ring.
class cpu_share {
 public:
  cpu_share() = default;
  cpu_share(const cpu_share&) = delete;
  cpu_share& operator=(const cpu_share&) = delete;
  /// An engine may end before its workers have passed over a withdrawn transfer.
  ~cpu_share() {
    if (busy()) --engines_.busy;
  }

  void transfer_begins() noexcept {
    if (transfers_++ == 0) ++engines_.busy;
  }
  void transfer_ends() noexcept {
    if (--transfers_ == 0) --engines_.busy;
  }

  [[nodiscard]] bool busy() const noexcept { return transfers_ != 0; }

  /// This engine's part of `cpus`, and at least 1.
  [[nodiscard]] std::size_t of(std::size_t cpus) const noexcept {
    const std::size_t engines = engines_.busy.load(std::memory_order_relaxed);
    return engines <= 1 ? cpus : std::max<std::size_t>(cpus / engines, 1);
  }

 private:
  struct engine_count {
    static constexpr const char* name = "busy engines";
    std::atomic<std::size_t> busy{0};
  };

  engine_count& engines_ = process_wide<engine_count>();
  std::atomic<std::size_t> transfers_{0};
};

}  // namespace seam::detail
