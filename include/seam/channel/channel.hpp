#pragma once

#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>

#include <seam/channel/channel_end.hpp>
#include <seam/channel/channel_error.hpp>
#include <seam/channel/channel_options.hpp>
#include <seam/channel/detail/host_end.hpp>
#include <seam/memory/basic_policy.hpp>
#include <seam/platform/fork.hpp>
#include <seam/shape/size.hpp>

namespace seam {

/// A policy that can share memory with a kernel while that runs, or an adaptor over one.
template <class B>
concept channel_backend =
    backend<B> && requires(detail::root_driver_of<B>& root, const detail::channel_layout& layout) {
      root.allocate_channel(layout);
    };

/// A bounded queue of requests to a kernel that keeps running, and one of replies from it.
///
/// Launch one kernel with `device_end()` on the policy's queue. One host thread at a time may use
/// the channel. A call that finds no room or no reply throws `channel_error` if the kernel is not
/// there to answer, and `error` if it faulted; the replies that it sent before are delivered first.
/// Requests that the kernel never took are counted in that `channel_error`. If none is thrown, the
/// error handler is given one when the channel and its kernel have both ended.
///
/// A message is any trivially copyable type of up to 1 GiB. A reply is returned by value, so it
/// must fit on the thread's stack.
///
/// The host asks the driver about the kernel only while a call finds no reply or no room, and then
/// every millisecond. So a send that finds room may succeed though the kernel has returned or
/// faulted. A channel serves one kernel: to go on after that has ended, open another.
///
/// On `cuda_gdr`, pass a channel to another thread under a mutex, or by starting or joining that
/// thread. A release store alone is not enough, because `receive` leaves a write-combined store
/// unfenced, which could then arrive after the next thread's.
template <detail::channel_message Request, detail::channel_message Reply, backend B>
class channel {
  static_assert(channel_backend<B>,
                "seam: this policy cannot share memory with a running kernel; open the channel on "
                "cuda_gdr, cuda_pinned, hip_unified, cl_svm<0, atomics> or host");

 public:
  using request_type = Request;  ///< What the host sends.
  using reply_type = Reply;      ///< What the kernel sends.
  using policy_type = B;         ///< Where the kernel runs.
  /// What the kernel takes.
  using device_end_type =
      std::conditional_t<driver_traits<detail::root_driver_of<B>>::synchronous,
                         channel_thread_end<Request, Reply>, channel_end<Request, Reply>>;

  /// The most messages that a queue can hold.
  static constexpr std::size_t max_depth = std::size_t{1} << 20U;
  static_assert(max_depth <= detail::count_mask);

  /// Each queue holds `depth` messages.
  /// @throws std::invalid_argument unless `depth` is from 1 to `max_depth` and the time limits are
  ///         positive.
  /// @throws unsupported if the policy's memory does not allow it, naming one that does, or if
  ///         the GPU has a watchdog that would end the kernel.
  /// @throws out_of_memory, error
  channel(const B& policy, size_arg depth, const channel_options& options = {})
      : state_{detail::make_shared_in_process<state>(policy, lay_out(depth, options), options)} {}

  /// `other` can then only be assigned to, closed or destroyed.
  channel(channel&& other) noexcept = default;
  /// Ends this channel as the destructor does, and takes over the other.
  channel& operator=(channel&& other) noexcept = default;

  /// Closes the channel, and waits for the policy's queue. If that takes more than
  /// `channel_options::host_timeout`, it tells the error handler and leaves the memory allocated.
  ~channel() = default;

  /// The kernel's argument. On CUDA and HIP, the memory that seam frees from now on is kept for its
  /// later allocations until the process's last channel is destroyed, because a free would wait for
  /// the kernel.
  /// @throws unsupported while the queue is being captured.
  /// @throws error
  [[nodiscard]] device_end_type device_end() {
    return self().template device_end<device_end_type>();
  }

  /// Waits for room, and sends.
  void send(const Request& request) {
    if (self().wait_for_room(std::nullopt)) state_->put(request);
  }

  /// Sends if there is room now.
  [[nodiscard]] bool try_send(const Request& request) {
    if (!self().wait_for_room(0)) return false;
    state_->put(request);
    return true;
  }

  /// Waits for the next reply.
  [[nodiscard]] Reply receive() {
    static_cast<void>(self().wait_for_reply(std::nullopt));
    return state_->take();
  }

  /// The next reply, if it has arrived.
  [[nodiscard]] std::optional<Reply> try_receive() { return receive_for({}); }

  /// The next reply, if it arrives in time. `patience` may be longer than the host's time limit.
  [[nodiscard]] std::optional<Reply> receive_for(std::chrono::duration<double> patience) {
    if (!self().wait_for_reply(detail::to_ns(patience))) return std::nullopt;
    return state_->take();
  }

  /// Ends the kernel's loop, and returns at once. The kernel still gets the requests already sent,
  /// and its replies can still be received. It no longer waits for room: it stops at the first
  /// reply that finds none, which `receive` then reports as `channel_failure::no_room`.
  void close() noexcept {
    if (state_) state_->close();
  }

  /// Whether it was closed or moved from.
  [[nodiscard]] bool is_closed() const noexcept { return !state_ || state_->is_closed(); }
  /// How many messages each queue holds.
  [[nodiscard]] std::size_t depth() const { return self().depth(); }
  /// The policy that it was opened on.
  [[nodiscard]] const B& policy() const { return self().policy(); }

 private:
  using state = detail::host_end<Request, Reply, B>;

  static detail::channel_layout lay_out(std::size_t depth, const channel_options& options) {
    if (depth == 0 || depth > max_depth) {
      throw std::invalid_argument{"a channel's depth is " + std::to_string(depth) +
                                  "; choose one from 1 to " + std::to_string(max_depth)};
    }
    if (detail::to_ns(options.kernel_timeout) == 0 || detail::to_ns(options.host_timeout) == 0) {
      throw std::invalid_argument{"a channel's kernel_timeout and host_timeout must be positive"};
    }
    const auto messages = static_cast<std::uint32_t>(depth);
    return {messages, std::bit_ceil(messages), sizeof(Request), sizeof(Reply),
            detail::to_ns(options.kernel_timeout)};
  }

  state& self() const {
    if (!state_) throw std::logic_error{"this channel was moved from; use the one it was moved to"};
    return *state_;
  }

  std::shared_ptr<state> state_;
};

}  // namespace seam
