#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <seam/channel/channel_error.hpp>
#include <seam/channel/detail/channel_memory.hpp>
#include <seam/channel/detail/channel_port.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/platform/polling.hpp>

namespace seam::detail {

/// Why a kernel that last announced `state` is gone.
constexpr channel_failure failure_after(port_state state) noexcept {
  switch (state) {
    case port_state::absent:
      return channel_failure::never_started;
    case port_state::no_request:
      return channel_failure::no_request;
    case port_state::no_room:
      return channel_failure::no_room;
    case port_state::wrong_size:
      return channel_failure::wrong_size;
    default:
      return channel_failure::returned;
  }
}

/// Makes sure that the user hears of the requests which the kernel never took.
///
/// It owns the channel's memory, so it ends when neither side can use that any more. On `host`
/// that may be after the channel, when the thread drops its end.
class request_account {
 public:
  explicit request_account(channel_memory memory) noexcept : memory_{std::move(memory)} {}

  request_account(const request_account&) = delete;
  request_account& operator=(const request_account&) = delete;

  ~request_account() {
    if (memory_.is_unmapped()) return;
    const std::uint32_t taken = kernel_progress().received;
    const std::size_t untold = count_between(taken == told_taken_ ? told_sent_ : taken, sent());
    if (untold == 0) return;
    const port_state state = status_at(memory_.on_host.replies).state;
    report_failure_of([&] { throw channel_error{failure_after(state), untold}; });
  }

  /// The kernel's counts, which are final once it has returned or given up.
  [[nodiscard]] port_status kernel_progress() const noexcept {
    return status_at(memory_.on_host.requests + inbox_progress_offset);
  }

  /// How many requests the kernel has not taken. The caller passes that on to the user.
  [[nodiscard]] std::size_t tell_untaken() noexcept {
    told_taken_ = kernel_progress().received;
    told_sent_ = sent();
    return count_between(told_taken_, told_sent_);
  }

 private:
  static port_status status_at(const std::byte* word) noexcept {
    return port_status::of(load_acquire(word));
  }

  [[nodiscard]] std::uint32_t sent() const noexcept {
    return status_at(memory_.on_host.requests).sent;
  }

  channel_memory memory_;
  // The user knows of the requests between these counts, unless a late kernel has started on them.
  std::uint32_t told_taken_ = first_count;
  std::uint32_t told_sent_ = first_count;
};

}  // namespace seam::detail
