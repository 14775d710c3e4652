#pragma once

#include <array>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>

#include <seam/channel/channel_error.hpp>
#include <seam/channel/channel_options.hpp>
#include <seam/channel/detail/channel_memory.hpp>
#include <seam/channel/detail/channel_port.hpp>
#include <seam/channel/detail/kernel_watch.hpp>
#include <seam/channel/detail/release_hold.hpp>
#include <seam/channel/detail/request_account.hpp>
#include <seam/memory/basic_policy.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/platform/polling.hpp>
#include <seam/platform/process_wide.hpp>
#include <seam/platform/streaming_copy.hpp>

namespace seam::detail {

/// A time in nanoseconds. Less than none is none, and more than 30 years is as good as for ever.
inline std::uint64_t to_ns(std::chrono::duration<double> time) noexcept {
  const double ns = time.count() * 1e9;
  return ns > 0 ? static_cast<std::uint64_t>(ns < 1e18 ? ns : 1e18) : 0;
}

/// The state behind a `channel`.
template <class Request, class Reply, backend B>
class host_end {
 public:
  host_end(const B& policy, const channel_layout& layout, const channel_options& options)
      : policy_{policy},
        layout_{layout},
        timeout_ns_{to_ns(options.host_timeout)},
        spins_{options.wait == channel_wait::spin},
        memory_{allocate(policy_, layout, options)} {
    if constexpr (requires { root_driver(policy_).host_resident_kernel(); }) {
      residence_ = root_driver(policy_).host_resident_kernel();
    }
    std::memset(memory_.on_host.requests + inbox_owner_offset, 0, sizeof(unsigned));
    store_release(memory_.on_host.replies, port_status{}.word());
    store_relaxed(memory_.on_host.requests + inbox_progress_offset, port_status{}.word());
    announce(port_state::open);
    const auto account = std::make_shared<request_account>(memory_);
    account_ = account.get();
    memory_.owner = account;
  }

  host_end(const host_end&) = delete;
  host_end& operator=(const host_end&) = delete;

  ~host_end() {
    close();
    if (!end_given_) return;
    // If the wait keeps failing, the device is lost, and no kernel can still use the memory.
    bool returned = true;
    insist_on([&] { returned = watch_.wait_for_queue(timeout_ns_); });
    if (!returned) leave_memory_to_kernel();
  }

  template <class End>
  [[nodiscard]] End device_end() {
    // Without a fence, a map or a free of memory that was lent earlier would wait for the kernel.
    policy_.fence_loans();
    if (memory_.frees_wait && !hold_) hold_.emplace();
    end_given_ = true;
    returned_ = false;
    last_word_ = no_word;  // Silence is timed afresh, for a launch after one that failed.
    return internals::make<End>(memory_, layout_);
  }

  /// Whether there is room within `patience_ns`, or else within the host's time limit.
  [[nodiscard]] bool wait_for_room(std::optional<std::uint64_t> patience_ns) {
    if (is_closed()) throw channel_error{channel_failure::closed};
    port_.refresh();
    throw_if_gone();
    return wait_for<awaited::room>(patience_ns);
  }

  /// Likewise for a reply. Those that the kernel sent before it went are still delivered.
  [[nodiscard]] bool wait_for_reply(std::optional<std::uint64_t> patience_ns) {
    return wait_for<awaited::message>(patience_ns);
  }

  void put(const Request& request) noexcept {
    std::byte* const slot = port_.take_room();
    if (memory_.write_combined) {
      streaming_store(slot, std::addressof(request), sizeof request);
    } else {
      std::memcpy(slot, std::addressof(request), sizeof request);
    }
    announce(port_.state());
  }

  /// A fence here would cost a third of the message rate. The news of the empty slot leaves with
  /// the next send or wait, or else when the processor drains its buffers, as at any interrupt.
  [[nodiscard]] Reply take() noexcept {
    using bytes = std::array<std::byte, sizeof(Reply)>;
    auto reply = std::bit_cast<Reply>(*reinterpret_cast<const bytes*>(port_.take_message()));
    port_.publish();
    return reply;
  }

  void close() noexcept {
    if (!memory_.is_unmapped()) announce(port_state::closed);
  }

  [[nodiscard]] bool is_closed() const noexcept { return port_.state() == port_state::closed; }
  [[nodiscard]] std::size_t depth() const noexcept { return layout_.depth; }
  [[nodiscard]] const B& policy() const noexcept { return policy_; }

 private:
  /// While the kernel is silent, the host checks this often whether it is still running.
  static constexpr std::uint64_t check_interval_ns = 1'000'000;
  /// No status has this word.
  static constexpr std::uint64_t no_word = ~std::uint64_t{0};

  static channel_memory allocate(const B& policy, const channel_layout& layout,
                                 const channel_options& options) {
    auto& root = root_driver(policy);
    if constexpr (requires { root_driver_of<B>::api::has_kernel_time_limit(root.place()); }) {
      if (!options.ignore_watchdog && root_driver_of<B>::api::has_kernel_time_limit(root.place())) {
        throw unsupported{
            "this GPU has a watchdog, which would end a channel's kernel after a few seconds and "
            "ruin the process's use of the GPU; choose a GPU that drives no display, or set "
            "channel_options::ignore_watchdog if the kernel returns in time"};
      }
    }
    return root.allocate_channel(layout);
  }

  /// The fence keeps the word from lingering in a write-combining buffer.
  void announce(port_state state) noexcept {
    port_.announce(state);
    if (memory_.write_combined) store_fence();
  }

  template <awaited What>
  bool wait_for(std::optional<std::uint64_t> patience_ns) {
    if (port_.template has<What>()) return true;
    if (!end_given_ && !patience_ns) fail(channel_failure::never_started);
    if (memory_.write_combined) store_fence();
    const std::uint64_t start = clock_ns();
    // The time is read before the poll, so a thread that was only descheduled does not give up.
    for (std::uint64_t now = start;; now = clock_ns()) {
      if (port_.template poll<What>()) return true;
      throw_if_gone();
      if (end_given_) check_on_kernel(now);
      if (returned_) continue;  // Its last message may have come since the poll.
      if (now - start >= patience_ns.value_or(timeout_ns_)) break;
      if (!spins_) back_off(now - start);
    }
    if (patience_ns) return false;
    if (!has_started()) fail(channel_failure::never_started);
    throw channel_error{channel_failure::unresponsive};
  }

  [[nodiscard]] bool has_started() const noexcept {
    return port_.other().state != port_state::absent;
  }

  /// Silence is timed across calls, so that a loop of `try_receive` also learns of a dead kernel.
  void check_on_kernel(std::uint64_t now) {
    if (const std::uint64_t word = port_.other().word(); word != last_word_) {
      last_word_ = word;
      silent_since_ = last_check_ = now;
    }
    if (now - last_check_ < check_interval_ns) return;
    last_check_ = now;
    returned_ = watch_.has_returned(has_started());
    if (returned_) return publish_for_kernel();
    if (!has_started() && now - silent_since_ >= timeout_ns_) fail(channel_failure::never_started);
  }

  /// Makes the batched replies visible that the kernel had not published when it returned.
  void publish_for_kernel() noexcept {
    port_.refresh();
    port_status last = port_.other();
    const std::uint32_t sent = account_->kernel_progress().sent;
    const std::uint32_t unpublished = count_between(last.sent, sent);
    if (unpublished == 0 || unpublished > layout_.depth) return;
    last.sent = sent;
    store_release(memory_.on_host.replies, last.word());
  }

  void throw_if_gone() {
    const port_state state = port_.other().state;
    if (!returned_ && (state == port_state::absent || state == port_state::open)) return;
    const std::size_t lost = account_->tell_untaken();
    const bool ended_well = state == port_state::open && is_closed() && lost == 0;
    throw channel_error{ended_well ? channel_failure::closed : failure_after(state), lost};
  }

  [[noreturn]] void fail(channel_failure failure) {
    throw channel_error{failure, account_->tell_untaken()};
  }

  void leave_memory_to_kernel() noexcept {
    *make_permanent<std::shared_ptr<const void>>() = memory_.owner;
    *make_permanent<std::shared_ptr<void>>() = residence_;
    if (hold_) hold_->kernel_remains();
    report_failure_of([this] {
      throw error{
          "a channel was destroyed, but its queue was still busy after channel_options::"
          "host_timeout, so its memory is never freed; end the kernel when receive returns false. "
          "Requests that it has yet to take: " +
          std::to_string(account_->tell_untaken())};
    });
  }

  B policy_;
  channel_layout layout_;
  std::uint64_t timeout_ns_;
  bool spins_;
  channel_memory memory_;
  request_account* account_ = nullptr;  // It is `memory_.owner`.
  std::optional<release_hold> hold_;
  std::shared_ptr<void> residence_;  // While it lives, the driver knows of the kernel on its queue.
  channel_port<Reply, Request> port_{memory_.on_host.replies, memory_.on_host.requests, layout_};
  kernel_watch<root_driver_of<B>> watch_{root_driver(policy_), memory_.owner};
  bool end_given_ = false;
  bool returned_ = false;
  std::uint64_t last_word_ = no_word;
  std::uint64_t silent_since_ = 0;
  std::uint64_t last_check_ = 0;
};

}  // namespace seam::detail
