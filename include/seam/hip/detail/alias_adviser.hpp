#pragma once

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <span>

#include <hip/hip_runtime_api.h>

#include <seam/hip/detail/check.hpp>
#include <seam/hip/hip_options.hpp>
#include <seam/platform/pages.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// Gives the advice that makes aliased memory fast, and counts what comes of it.
class alias_adviser {
 public:
  /// Returns what became coarse-grained. ROCm widens a range to whole pages, which would take
  /// coherence from its neighbours, so a page that `all` only shares gets no advice. Needs a scope.
  std::span<std::byte> advise(std::span<std::byte> all, int device) {
    const auto pages = whole_pages(all, page_bytes());
    const auto large = whole_pages(all, huge_page_bytes);
    const bool coarse = !pages.empty() && set_grain(pages, true, device) == hipSuccess;
    const bool huge = !large.empty() && advise_huge_pages(large.data(), large.size());

    const std::lock_guard lock{mutex_};
    if (!pages.empty()) count(outcome_.coarse_grain, coarse);
    if (!large.empty()) count(outcome_.huge_pages, huge);
    return coarse ? pages : std::span<std::byte>{};
  }

  /// Advice stays with the pages, whoever has them next. Needs a scope.
  static void undo(std::span<std::byte> coarse, int device) {
    if (!coarse.empty()) check_hip(set_grain(coarse, false, device), "hipMemAdvise");
  }

  [[nodiscard]] hip_advice outcome() const {
    const std::lock_guard lock{mutex_};
    return outcome_;
  }

 private:
  static void count(advice_outcome& of, bool taken) noexcept { ++(taken ? of.taken : of.refused); }

  static std::span<std::byte> whole_pages(std::span<std::byte> all, std::size_t page) noexcept {
    const std::size_t start = address_of(all.data());
    const std::size_t skipped = std::min(round_up(start, page) - start, all.size());
    return all.subspan(skipped, (all.size() - skipped) / page * page);
  }

#if defined(__HIP_PLATFORM_NVIDIA__) || defined(__HIP_PLATFORM_NVCC__)
  static hipError_t set_grain(std::span<std::byte>, bool, int) { return hipErrorNotSupported; }
#else
  static hipError_t set_grain(std::span<std::byte> pages, bool coarse, int device) {
    const auto advice = coarse ? hipMemAdviseSetCoarseGrain : hipMemAdviseUnsetCoarseGrain;
    const hipError_t code = hipMemAdvise(pages.data(), pages.size(), advice, device);
    if (code != hipSuccess) forget_hip_error();
    return code;
  }
#endif

  mutable std::mutex mutex_;
  hip_advice outcome_;
};

}  // namespace seam::detail
