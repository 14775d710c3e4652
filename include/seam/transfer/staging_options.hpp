#pragma once

#include <cstddef>

namespace seam {

/// How data travels between an array and a device.
enum class staging_route : unsigned char {
  automatic,  ///< Chosen for each copy, from the kind of memory and of device.
  staged,     ///< Threads copy it through pinned windows, which the device reads or writes.
  direct,     ///< The driver is handed the array's own addresses. Fast only if they are pinned.
  mapped,     ///< A thread maps the slot and copies, as `thread_engine` does.
};

/// The settings of a GPU engine. One left at its default is read from the environment variable that
/// it names, and failing that is derived from the machine.
struct staging_options {
  /// `SEAM_STAGING_THREADS`: the workers that copy, besides a caller that waits. Derived: one for
  /// each further CPU that the process may use, from 1 to 24, and all such engines share them. If
  /// it is set, `window` and `windows` are derived as for `threads + 1` CPUs.
  std::size_t threads = 0;
  /// `SEAM_STAGING_WINDOW`: the bytes that cross the link at one time. Derived: 4 MiB. Downloads
  /// take 1 MiB on one CPU, and 2 MiB on two or three.
  std::size_t window = 0;
  /// `SEAM_STAGING_WINDOWS`: how many windows are pinned for each direction, at least 2. Derived:
  /// 4, or 8 on more than four CPUs.
  std::size_t windows = 0;
  /// `SEAM_STAGING_FROM`: the smallest `seam::copy` of pageable memory that is staged.
  /// By default it is 1 MiB, once the device's copies add up to enough to pay for pinning a ring.
  std::size_t stage_from = 0;
  /// `SEAM_STAGING_ROUTE`: the route of every copy that can take it.
  staging_route route = staging_route::automatic;
};

/// What a GPU engine has done so far, and with what. It counts every tile, a `copy` only if that
/// was staged, and a `copy_async` if it was staged or direct.
struct staging_status {
  std::size_t threads = 0;       ///< How many workers it uses at most.
  std::size_t window = 0;        ///< The bytes of an upload that cross the link at one time.
  std::size_t pinned_bytes = 0;  ///< That of the rings, which its device's engines share.
  std::size_t staged = 0;        ///< The copies that took that route.
  std::size_t direct = 0;        ///< The tiles that took that route.
  std::size_t mapped = 0;        ///< The tiles that took that route.
};

}  // namespace seam
