#pragma once

#include <cstddef>
#include <cstdio>
#include <iosfwd>
#include <string>

#include <seam/memory/driver.hpp>

namespace seam {

/// What a `tracked` policy has done so far.
///
/// Bytes count as moved when their contents change sides, by a guard, a `copy` or an engine. A
/// discrete device copies them then; where host and device share the memory, nothing travels.
///
/// A container on `cl_buffer` or coarse `cl_svm` changes sides whole, whatever the range and the
/// access of its loan, and is counted so. Guards of no elements are not counted. The time spent
/// waiting is that in maps, in the ends of loans, in copies to and from the host and in `finish`.
struct usage_stats {
  std::size_t allocations = 0;      ///< Made so far. Memory that is only adopted does not count.
  std::size_t deallocations = 0;    ///< Made so far.
  std::size_t bytes_in_use = 0;     ///< Allocated and not yet freed.
  std::size_t peak_bytes = 0;       ///< The most that `bytes_in_use` has been.
  std::size_t maps = 0;             ///< Of buffers.
  std::size_t loans = 0;            ///< Of buffers and containers.
  std::size_t bytes_to_device = 0;  ///< Moved to the device.
  std::size_t bytes_to_host = 0;    ///< Moved to the host.
  double seconds_waiting = 0;       ///< For the device's work or data, summed over all threads.
};

/// What a `usage_event` tells of.
enum class usage_kind : unsigned char {
  allocate,    ///< `bytes` were allocated at `where`.
  deallocate,  ///< The `bytes` that were allocated at `where` were freed.
  map,         ///< `bytes` of a buffer were mapped at `where`.
  lend,        ///< `bytes` were lent at `where`.
  to_device,   ///< `bytes` moved to the device; `where` is the guard, if one moved them.
  to_host,     ///< `bytes` moved to the host; `where` is the guard, if one moved them.
  wait,        ///< A thread waited `seconds`; `where` is the guard, if the driver knows it.
};

/// One thing that a `tracked` policy did.
struct usage_event {
  usage_kind kind = usage_kind::allocate;  ///< What happened.
  std::size_t bytes = 0;                   ///< To how much memory.
  source_site where{};                     ///< The place in the user's source, if known.
  double seconds = 0;                      ///< How long a wait took.
};

namespace detail {

inline std::string readable_bytes(std::size_t bytes) {
  if (bytes < 1024) return std::to_string(bytes) + " B";
  const char* prefix = "KMGTPE";
  double scaled = static_cast<double>(bytes) / 1024;
  for (; scaled >= 1024; scaled /= 1024) ++prefix;
  char text[32];
  std::snprintf(text, sizeof text, "%.1f %ciB", scaled, *prefix);
  return text;
}

}  // namespace detail

/// A summary of four lines, with no line break after the last.
/// @throws std::bad_alloc
[[nodiscard]] inline std::string to_string(const usage_stats& stats) {
  using detail::readable_bytes;
  char waited[32];
  std::snprintf(waited, sizeof waited, "%.3f ms", stats.seconds_waiting * 1e3);
  return "memory:  " + std::to_string(stats.allocations) + " allocated, " +
         std::to_string(stats.deallocations) + " freed, " + readable_bytes(stats.bytes_in_use) +
         " in use, " + readable_bytes(stats.peak_bytes) + " at peak\n" +
         "guards:  " + std::to_string(stats.maps) + " mapped, " + std::to_string(stats.loans) +
         " lent\n" + "moved:   " + readable_bytes(stats.bytes_to_device) + " to the device, " +
         readable_bytes(stats.bytes_to_host) + " to the host\n" + "waiting: " + waited;
}

/// Prints `to_string(stats)`, and throws what that or the stream throws.
template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             const usage_stats& stats) {
  return out << to_string(stats).c_str();
}

}  // namespace seam
