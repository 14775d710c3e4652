#pragma once

#include <seam/seam.hpp>

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <thread>

namespace seam::examples {

/// Shows a pipeline's progress on standard error while it lives, if that is a terminal.
class progress_line {
 public:
  explicit progress_line(const pipeline_control& control) {
    if (::isatty(STDERR_FILENO) == 0) return;
    painter_ = std::jthread{[&control](const std::stop_token& stop) {
      std::mutex mutex;
      std::condition_variable_any pause;
      std::unique_lock lock{mutex};
      while (!pause.wait_for(lock, stop, std::chrono::milliseconds{100},
                             [&] { return stop.stop_requested(); })) {
        std::fprintf(stderr, "\rtile %zu of %zu", control.done(), control.total());
      }
      std::fputs("\r\033[K", stderr);
    }};
  }

 private:
  std::jthread painter_;
};

}  // namespace seam::examples
