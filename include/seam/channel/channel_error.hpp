#pragma once

#include <cstddef>
#include <string>

#include <seam/memory/error.hpp>

namespace seam {

/// Why a message cannot be sent or received.
enum class channel_failure : unsigned char {
  closed,         ///< The channel is closed, and every reply has been received.
  never_started,  ///< No kernel has used the device end.
  returned,       ///< The kernel has returned, with the channel open or requests left.
  no_request,     ///< The kernel gave up waiting for a request.
  no_room,        ///< A reply found no room in time, or none after `close`, and was dropped.
  wrong_size,     ///< An OpenCL kernel's message is not the size of the host's.
  unresponsive,   ///< The host gave up waiting. The kernel may still be running.
};

namespace detail {

constexpr const char* explain(channel_failure failure) noexcept {
  switch (failure) {
    case channel_failure::closed:
      return "the channel is closed; open another to send more";
    case channel_failure::never_started:
      return "no kernel has used the channel; pass device_end() to one, check that its launch "
             "succeeded, and raise channel_options::host_timeout if earlier work holds it up";
    case channel_failure::returned:
      return "the channel's kernel has returned, or is not on the policy's queue; launch it on the "
             "queue() that you get after opening the channel, and let it loop until receive "
             "returns false";
    case channel_failure::no_request:
      return "the channel's kernel gave up waiting for a request; raise channel_options::"
             "kernel_timeout, or look for a call that waited for the kernel: a wait for its queue "
             "or its device, a cudaFree, the end of a pin, or another kernel's first launch";
    case channel_failure::no_room:
      return "the channel's kernel gave up waiting for room for a reply; receive replies as you "
             "send and before you close, or raise the depth or channel_options::kernel_timeout";
    case channel_failure::wrong_size:
      return "the channel's kernel gave a size that is not the message's; declare the request and "
             "the reply alike in C++ and in OpenCL C";
    case channel_failure::unresponsive:
      break;
  }
  return "the channel's kernel did not respond in time; raise channel_options::host_timeout if it "
         "is only slow";
}

inline std::string explain(channel_failure failure, std::size_t lost_requests) {
  if (lost_requests == 0) return explain(failure);
  return "the kernel never took " + std::to_string(lost_requests) +
         (lost_requests == 1 ? " request that was sent: " : " requests that were sent: ") +
         explain(failure);
}

}  // namespace detail

/// A channel's kernel is not there to answer. One that faulted gives the driver's `error` instead.
class [[gnu::visibility("default")]] channel_error : public error {
 public:
  /// The message says what happened, and what to do about it.
  explicit channel_error(channel_failure what_happened, std::size_t lost = 0)
      : error{detail::explain(what_happened, lost)}, failure_{what_happened}, lost_{lost} {}

  /// What happened.
  [[nodiscard]] channel_failure failure() const noexcept { return failure_; }
  /// How many requests the kernel never took. They are the last ones that were sent.
  [[nodiscard]] std::size_t lost_requests() const noexcept { return lost_; }

 private:
  channel_failure failure_;
  std::size_t lost_;
};

}  // namespace seam
