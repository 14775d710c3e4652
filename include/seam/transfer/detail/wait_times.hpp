#pragma once

#include <array>
#include <cstddef>

namespace seam::detail {

/// Why a transfer is not complete yet.
enum class wait_cause : unsigned char { host_copies, link, kernels };

/// The seconds that a thread has waited for transfers, by cause.
struct wait_times {
  double& operator[](wait_cause cause) noexcept { return seconds[static_cast<std::size_t>(cause)]; }
  std::array<double, 3> seconds{};
};

/// Where a GPU engine adds up this thread's waits. Null unless a pipeline was asked for a report.
inline thread_local wait_times* timed_waits = nullptr;

}  // namespace seam::detail
