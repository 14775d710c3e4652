#pragma once

#include <seam/seam.hpp>

#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <thread>

namespace seam::examples {

/// Keeps the disk busy while a pipeline walks through two mapped files from start to end. Left to
/// page faults alone, it reads only once a copy stalls, and writes only once memory runs short.
/// Both threads merely advise, so their failures are left for the real accesses to report.
class disk_pacer {
 public:
  disk_pacer(const pipeline_control& control, std::span<const std::uint8_t> input,
             std::span<const std::uint8_t> output) {
    if (std::ssize(input) < 4 * distance) return;
    reader_ = follow(control, input, -distance, [](void* first) {
#ifdef MADV_POPULATE_READ
      ::madvise(first, stride, MADV_POPULATE_READ);
#else
      ::madvise(first, stride, MADV_WILLNEED);
#endif
    });
    writer_ =
        follow(control, output, distance, [](void* first) { ::msync(first, stride, MS_SYNC); });
  }

 private:
  static constexpr std::ptrdiff_t stride = 16 << 20;
  static constexpr std::ptrdiff_t distance = 64 << 20;

  /// Calls `act` for each stride of `file`, once the pipeline is `lag` bytes past its start.
  template <class Act>
  static std::jthread follow(const pipeline_control& control, std::span<const std::uint8_t> file,
                             std::ptrdiff_t lag, Act act) {
    return std::jthread{[&control, file, lag, act](const std::stop_token& stop) {
      const auto size = std::ssize(file);
      const auto start = reinterpret_cast<std::intptr_t>(file.data());
      for (auto at = -start & (stride - 1); at + stride <= size && !stop.stop_requested();) {
        const double share = static_cast<double>(control.done()) /
                             static_cast<double>(std::max<std::size_t>(control.total(), 1));
        if (share * static_cast<double>(size) < static_cast<double>(at + lag)) {
          std::this_thread::sleep_for(std::chrono::milliseconds{2});
        } else {
          act(reinterpret_cast<void*>(start + at));
          at += stride;
        }
      }
    }};
  }

  std::jthread reader_;
  std::jthread writer_;
};

}  // namespace seam::examples
