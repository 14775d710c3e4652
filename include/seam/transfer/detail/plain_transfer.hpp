#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <utility>

#include <seam/memory/detail/copy_order.hpp>
#include <seam/transfer/detail/host_side.hpp>
#include <seam/transfer/transfer.hpp>

namespace seam::detail {

/// A `seam::copy` as an engine sees it, so that it is staged by the code that stages tiles. Its
/// image is the packed bytes of its host's side. It has no slot to map, and cannot be `run`.
class plain_transfer : public transfer {
 public:
  /// `host` is not empty. `job`, if not null, is told of the end.
  plain_transfer(const host_part& host, bool upload, const device_runs& on_device = {},
                 copy_job* job = nullptr) noexcept
      : transfer{table},
        host_{host.memory().empty() ? host : host_part::of(host.memory())},
        job_{job} {
    array_ = host_.side;
    runs_ = &host_.shape;
    device_runs_ = on_device;
    is_pull_ = upload;
  }

  /// Whether `array()` is all of the image.
  [[nodiscard]] bool is_one_run() const noexcept { return !host_.memory().empty(); }

  [[nodiscard]] bool done() const noexcept { return done_.load(std::memory_order_acquire); }

  /// Call once it is `done`.
  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static void finish(transfer& erased, std::exception_ptr&& failure) noexcept {
    auto& self = static_cast<plain_transfer&>(erased);
    copy_job* const job = self.job_;  // Without a job, `self` may end as soon as it is done.
    self.failure_ = failure;
    self.done_.store(true, std::memory_order_release);
    if (job != nullptr) copies().finish(*job, failure);
  }

  static constexpr steps table{nullptr, finish};

  host_part host_;
  copy_job* job_;
  std::exception_ptr failure_;
  std::atomic<bool> done_{false};
};

}  // namespace seam::detail
