#pragma once

#include <cstddef>
#include <mutex>

#include <hip/hip_runtime_api.h>
#include <sys/mman.h>

#include <seam/core/size.hpp>
#include <seam/hip/detail/check.hpp>
#include <seam/hip/hip_options.hpp>

namespace seam::detail {

/// Gives the advice that makes aliased memory fast, and counts what comes of it.
class alias_adviser {
 public:
  /// Needs a scope.
  void advise(std::byte* start, std::size_t bytes, int device) {
    const bool coarse = advise_coarse_grain(start, bytes, device);
    std::byte* const first = aligned_up(start, huge_page_bytes);
    const auto skipped = static_cast<std::size_t>(first - start);
    const std::size_t pages = bytes > skipped ? (bytes - skipped) / huge_page_bytes : 0;
    const bool huge = pages != 0 && madvise(first, pages * huge_page_bytes, MADV_HUGEPAGE) == 0;

    const std::lock_guard lock{mutex_};
    count(outcome_.coarse_grain, coarse);
    if (pages != 0) count(outcome_.huge_pages, huge);
  }

  [[nodiscard]] hip_advice outcome() const {
    const std::lock_guard lock{mutex_};
    return outcome_;
  }

 private:
  static void count(advice_outcome& of, bool taken) noexcept { ++(taken ? of.taken : of.refused); }

  static bool advise_coarse_grain([[maybe_unused]] const void* start,
                                  [[maybe_unused]] std::size_t bytes, [[maybe_unused]] int device) {
#if !defined(__HIP_PLATFORM_NVIDIA__) && !defined(__HIP_PLATFORM_NVCC__)
    if (hipMemAdvise(start, bytes, hipMemAdviseSetCoarseGrain, device) == hipSuccess) return true;
    forget_hip_error();
#endif
    return false;
  }

  mutable std::mutex mutex_;
  hip_advice outcome_;
};

}  // namespace seam::detail
