#pragma once

#include <exception>
#include <mutex>
#include <string>
#include <utility>

#include <seam/memory/error_handler.hpp>

namespace seam::testing::detail {

/// Collects what reaches the error handler while it lives.
class reported_errors {
 public:
  reported_errors() : previous_{set_error_handler(note)} { take(); }
  reported_errors(const reported_errors&) = delete;
  reported_errors& operator=(const reported_errors&) = delete;
  ~reported_errors() { set_error_handler(previous_); }

  /// The messages since the last call, one a line.
  static std::string take() {
    const std::lock_guard lock{mutex};
    return std::exchange(messages, {});
  }

 private:
  static void note(const std::exception& failure) noexcept {
    const std::lock_guard lock{mutex};
    messages.append(failure.what()).append("\n");
  }

  static inline std::mutex mutex;
  static inline std::string messages;
  error_handler previous_;
};

}  // namespace seam::testing::detail
