#pragma once

#include <atomic>
#include <csignal>
#include <ctime>

namespace seam::examples::spectra {

/// Set by a signal. The input then ends early, and all that was read before is still processed.
inline std::atomic<bool> interrupted{false};

/// The first signal ends the input. One that comes seconds later ends the program, which may be
/// stuck on a pipe that nobody empties. The pause is for `timeout`, which sends two at once.
inline void interrupt(int number) {
  static std::atomic<std::time_t> first{0};
  if (!interrupted.exchange(true)) first = std::time(nullptr);
  if (first == 0 || std::time(nullptr) - first < 2) return;
  std::signal(number, SIG_DFL);
  std::raise(number);
}

inline void end_the_input_on_signals() {
  std::signal(SIGINT, interrupt);
  std::signal(SIGTERM, interrupt);
  if (std::signal(SIGHUP, interrupt) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // Under nohup.
  // Ignored, these two become failed writes, which are reported.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace seam::examples::spectra
