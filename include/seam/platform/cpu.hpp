#pragma once

#include <algorithm>
#include <cstddef>
#include <thread>

#if defined(__linux__)
#include <sched.h>
#include <unistd.h>
#endif

#include <seam/platform/control_groups.hpp>

namespace seam::detail {

/// The CPUs that this thread may use: its affinity mask, cut to the control groups' quota as it was
/// at the first call.
inline std::size_t usable_cpus() {
  std::size_t cpus = std::thread::hardware_concurrency();
#if defined(__linux__)
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) {
    cpus = static_cast<std::size_t>(CPU_COUNT(&mask));
  }
#endif
  static const std::size_t quota = cpu_quota();
  return std::max<std::size_t>(std::min(cpus, quota), 1);
}

/// The size of one core's second-level cache, or a common one where the system does not say.
inline std::size_t core_cache_bytes() noexcept {
#if defined(_SC_LEVEL2_CACHE_SIZE)
  if (const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
    return static_cast<std::size_t>(bytes);
#endif
  return std::size_t{1} << 20;
}

}  // namespace seam::detail
