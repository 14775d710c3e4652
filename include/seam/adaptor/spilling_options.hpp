#pragma once

#include <cstddef>
#include <optional>

namespace seam {

/// The settings of `spilling`.
struct spilling_options {
  /// The most bytes that it holds of the upstream. By default it is seven eighths of the memory
  /// that is free on the device now, or on OpenCL of all its memory. On `host`, and on a driver
  /// without `free_memory()`, the default is no limit. If the upstream refuses memory within the
  /// budget, more buffers leave.
  std::optional<std::size_t> budget{};
  /// The most host memory that it pins for spilled contents; the rest is pageable. By default it is
  /// a quarter of what the machine and the process's control groups allow. Only CUDA and HIP gain
  /// by pinning, and buffers under 64 KiB are never pinned. Up to half as many bytes of backing
  /// files are given `file_route::mapped`.
  std::optional<std::size_t> pinned_limit{};
};

/// What a `spilling` policy holds at one moment, and what it has moved so far.
struct spilling_stats {
  std::size_t budget = 0;          ///< The one in use.
  std::size_t held_bytes = 0;      ///< Of the upstream. It never exceeds the budget.
  std::size_t resident_bytes = 0;  ///< The sizes of the buffers that are on the device.
  std::size_t spilled_bytes = 0;   ///< The sizes of the other buffers.
  std::size_t host_bytes = 0;      ///< The host memory that it has taken for their contents.
  std::size_t pinned_bytes = 0;    ///< How much of that is pinned.
  std::size_t mapped_bytes = 0;    ///< The sizes of the buffers whose files it asks to be mapped.
  std::size_t bytes_in = 0;        ///< Fetched to the device for loans and `prefetch`.
  std::size_t bytes_out = 0;       ///< Written back to make room, or by `evict_all`.
};

}  // namespace seam
