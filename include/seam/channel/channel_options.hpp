#pragma once

#include <chrono>

namespace seam {

/// What the host does while it waits for the kernel.
enum class channel_wait : unsigned char {
  back_off,  ///< Spin for 20 µs, yield until 200 µs, then sleep for up to 1 ms at a time.
  spin,      ///< Never give up the core.
};

/// The settings of a `channel`. Both limits must be positive. Either may be infinite, at the price
/// of a hang where there would have been an exception.
struct channel_options {
  /// How long the kernel waits for one request, or for room for one reply, before it gives up.
  std::chrono::duration<double> kernel_timeout{2.0};
  /// How long the host waits for the kernel to start, to make room, to reply or to return.
  std::chrono::duration<double> host_timeout{10.0};
  /// What the host does meanwhile.
  channel_wait wait = channel_wait::back_off;
  /// Opens the channel even on a GPU whose watchdog ends long kernels, as a display's does. Set it
  /// only if the kernel returns within that limit: the watchdog ruins the process's use of the GPU.
  bool ignore_watchdog = false;
};

}  // namespace seam
