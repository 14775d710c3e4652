#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <stdexcept>

#include <seam/memory/detail/recording_list.hpp>
#include <seam/memory/error.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/runtime/detail/api_handle.hpp>
#include <seam/runtime/detail/policy_streams.hpp>
#include <seam/runtime/detail/runtime_exit.hpp>
#include <seam/runtime/stream_api.hpp>
#include <seam/runtime/stream_copy_end.hpp>
#include <seam/runtime/stream_fence.hpp>
#include <seam/shape/box_copy.hpp>

namespace seam {

/// Where a policy works.
template <stream_api Api>
struct stream_choice {
  typename Api::place place;                    ///< The device.
  std::optional<typename Api::stream> given{};  ///< The user's stream; without it, one is created.
};

/// The part of a CUDA or HIP driver that orders work: its streams and their fences.
template <stream_api Api>
class stream_queue {
 public:
  using api = Api;                      ///< The runtime's calls.
  using fence = stream_fence<Api>;      ///< A point in a stream.
  using stream = typename Api::stream;  ///< The runtime's stream.

  /// Creates the private stream, and the policy's unless the user gave one.
  explicit stream_queue(const stream_choice<Api>& choice)
      : place_{choice.place}, streams_{choice.place, choice.given}, private_{create_stream()} {}

  /// The device, with its context.
  [[nodiscard]] const typename Api::place& place() const noexcept { return place_; }

  /// @name Members that `driver` and `driver_traits` describe
  /// @{

  /// See there.
  [[nodiscard]] stream queue() const noexcept { return streams_.current(); }
  [[nodiscard]] bool reached(const fence& mark) const { return mark.reached(); }
  void wait(const fence& mark) const { mark.wait(); }
  void check_queue() const { refuse_capture(queue()); }

  [[nodiscard]] fence record() {
    if (detail::runtimes_closed()) return {};
    order();
    return record_on(queue());
  }

  [[nodiscard]] bool capturing() const {
    if (!is_capturing(queue())) return false;
    // A null stream is never captured itself, but cannot be used while a blocking stream is.
    if constexpr (requires { Api::can_capture(queue()); }) {
      if (Api::can_capture(queue())) return true;
    }
    refuse();
  }

  void finish() const {
    if (detail::runtimes_closed()) return;
    check_queue();
    order();
    const auto inside = enter();
    // Unlike a wait for a blocking stream, a wait for its event covers the legacy stream's work.
    Api::wait(events_->record(queue()).event());
  }

  void order() const {
    if (const stream other = streams_.idle()) join_side(other);
  }

  void fork_side_queues() const {
    streams_.for_each_side([this](stream side) {
      if (is_capturing(queue()) || !is_capturing(side)) link(side, queue());
    });
  }

  void join_side_queues() const {
    streams_.for_each_side([this](stream side) { join_side(side); });
  }

  void fork(stream other) {
    if (const auto inside = enter(); Api::place_of_stream(other) != place_) {
      throw std::invalid_argument{
          "a loan extends only to streams of its policy's device and context"};
    }
    put_behind(other, queue());
  }

  void join(stream other) {
    // A static loan's destructor gets here while the process exits.
    if (!detail::runtimes_closed()) put_behind(queue(), other);
  }

  void join(const fence& mark) const { join(mark.event()); }
  void join(typename Api::event mark) const { follow(queue(), mark); }

  [[nodiscard]] route_info route(const stream_copy_end<Api>& to,
                                 const stream_copy_end<Api>& from) const {
    const typename Api::place& other = other_of(to, from).place_;
    if (other == place_) return {copy_route::device, "both are on one device"};
    if (other.device == place_.device) return {copy_route::host, "their contexts differ"};
    if (to.kind == copy_end_kind::alias || from.kind == copy_end_kind::alias) {
      return {copy_route::host, "ordinary host memory is shared with one device only"};
    }
    if (!Api::has_peer_access(place_, other)) {
      return {copy_route::host, "the two devices cannot reach each other's memory"};
    }
    // Only the attempt shows whether both devices have room for another peer.
    if (const auto inside = enter(); !Api::enable_peer_access(other)) {
      return {copy_route::host, "one of the devices can take no more peers"};
    }
    return {copy_route::peer, "the devices are peers"};
  }
  /// @}

  /// Whether `other` is the policy's stream, or was.
  [[nodiscard]] bool works_on(const void* other) const noexcept {
    return other == queue() || (other != nullptr && other == streams_.idle());
  }

  /// While the result lives, a kernel that runs for long on `queue()` does not stall the legacy
  /// default stream. A stream of the user's stays as it is. The driver must outlive the result.
  /// @throws unsupported during a capture; error
  [[nodiscard]] std::shared_ptr<void> host_resident_kernel() {
    if (!streams_.are_own()) return nullptr;
    const auto in_order = [this](stream later, stream earlier) {
      if (!detail::runtimes_closed()) follow(later, record_on(earlier).event());
    };
    streams_.channel_opens(place_, in_order);
    return {this, [this, in_order](void* /*self*/) {
              detail::report_failure_of([&] { streams_.channel_ends(in_order); });
            }};
  }

 protected:
  /// Makes the device current until the result is destroyed. Every call of `Api` needs that.
  [[nodiscard]] typename Api::scope enter() const { return typename Api::scope{place_}; }

  /// Calls `enqueue(stream)`, in a scope, for work that comes after all the earlier work on the
  /// streams of both ends, and before all their later work. One end is this driver's.
  template <class Enqueue>
  void in_both_orders(const stream_copy_end<Api>& to, const stream_copy_end<Api>& from,
                      Enqueue enqueue) {
    stream_queue& other = other_of(to, from);
    const auto inside = enter();
    if (to.aside) {
      const std::exception_ptr failure = detail::failure_of([&] { enqueue(private_queue()); });
      drain(private_queue());
      return failure ? std::rethrow_exception(failure) : void();
    }
    if (other.place_ != place_ && (capturing() || other.capturing())) {
      throw unsupported{"a graph cannot hold a copy between two devices; make it between launches"};
    }
    if (other.queue() == queue() && other.place_ == place_) return enqueue(queue());
    if (const bool captured = capturing(); captured != other.capturing()) {
      // Only `seam::capture` can order its launches with the stream that is not captured.
      const stream on = captured ? queue() : other.queue();
      if (!detail::recordings().of_captured(on)) refuse();
      return enqueue(on);
    }
    Api::follow(queue(), other.signal().event());
    try {
      enqueue(queue());
      const fence end = signal();
      const auto there = other.enter();
      Api::follow(other.queue(), end.event());
    } catch (...) {
      // No fence of the other stream would cover what was enqueued.
      if (!capturing()) detail::insist_on([&] { drain(queue()); });
      throw;
    }
  }

  /// Always holds `queue()`.
  [[nodiscard]] std::shared_ptr<const std::atomic<stream>> shared_queue() const noexcept {
    return streams_.shared();
  }

  /// A stream on which the user has no work.
  [[nodiscard]] stream private_queue() const noexcept { return private_.get(); }

  /// A fence behind the work on any stream of the device.
  [[nodiscard]] fence record_on(stream queue) {
    refuse_capture(queue);
    const auto inside = enter();
    return events_->record(queue);
  }

  /// Waits until `queue` is idle.
  void drain(stream queue) const {
    if (detail::runtimes_closed()) return;
    const auto inside = enter();
    Api::synchronize(queue);
  }

  /// Whether `queue` is being captured into a graph.
  [[nodiscard]] bool is_capturing(stream queue) const {
    if (queue == private_queue() || detail::runtimes_closed()) return false;
    return Api::is_capturing(place_, queue);
  }

  /// A captured event or wait would be of no use outside the graph, and may invalidate the capture.
  /// @throws unsupported if `queue` is being captured.
  void refuse_capture(stream queue) const {
    if (is_capturing(queue)) refuse();
  }

 private:
  [[noreturn]] static void refuse() {
    throw unsupported{
        "this cannot be done while its stream is being captured: a graph holds only loans of "
        "buffers, fills and copies on the device. Map, wait, copy to or from the host and lend "
        "containers before the capture or between launches; end a loan on the side of the capture "
        "where it began; and use seam::capture to copy between streams"};
  }

  stream_queue& other_of(const stream_copy_end<Api>& to,
                         const stream_copy_end<Api>& from) const noexcept {
    return to.queue == this ? *from.queue : *to.queue;
  }

  /// An event behind the work on the policy's stream, which may be part of a capture.
  [[nodiscard]] fence signal() {
    const auto inside = enter();
    return events_->record(queue());
  }

  /// Puts `later` behind the work on `earlier`. If that is being captured, `later` joins the
  /// capture.
  void put_behind(stream later, stream earlier) {
    if (!capturing() || !is_capturing(earlier)) return follow(later, record_on(earlier).event());
    link(later, earlier);
  }

  /// A side stream that is not in the policy's capture, or in another, has no work of the loan.
  void join_side(stream side) const {
    if (is_capturing(queue()) == is_capturing(side)) link(queue(), side);
  }

  void link(stream later, stream earlier) const {
    if (detail::runtimes_closed()) return;
    const auto inside = enter();
    Api::follow(later, events_->record(earlier).event());
  }

  [[nodiscard]] detail::owned_stream<Api> create_stream() const {
    const auto inside = enter();
    return {place_, Api::create_stream()};
  }

  void follow(stream later, typename Api::event mark) const {
    refuse_capture(later);
    const auto inside = enter();
    Api::follow(later, mark);
  }

  typename Api::place place_;
  detail::policy_streams<Api> streams_;
  detail::owned_stream<Api> private_;
  std::shared_ptr<typename fence::pool> events_ = std::make_shared<typename fence::pool>(place_);
};

}  // namespace seam
