#pragma once

#include <atomic>
#include <exception>
#include <thread>

namespace seam::detail {

/// What is known of whether a file has got all that was meant for it. Any thread may update it.
struct file_progress {
  /// A write failed, so the file is incomplete whatever the user says.
  std::atomic<bool> write_failed{false};
  /// An exception ended some work on the file. Only `close()` can still call it finished.
  std::atomic<bool> interrupted{false};
};

/// Tells a destructor whether an exception is ending the scope that this object was made in. An
/// exception that was already in flight then does not count.
class unwinding_check {
 public:
  [[nodiscard]] bool unwinding() const noexcept {
    return std::uncaught_exceptions() > (std::this_thread::get_id() == thread_ ? in_flight_ : 0);
  }

 private:
  std::thread::id thread_ = std::this_thread::get_id();
  int in_flight_ = std::uncaught_exceptions();
};

}  // namespace seam::detail
