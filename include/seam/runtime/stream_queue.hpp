#pragma once

#include <memory>
#include <optional>
#include <stdexcept>

#include <seam/core/box_copy.hpp>
#include <seam/core/detail/recording.hpp>
#include <seam/core/error.hpp>
#include <seam/runtime/api_handle.hpp>
#include <seam/runtime/detail/runtime_exit.hpp>
#include <seam/runtime/stream_api.hpp>
#include <seam/runtime/stream_copy_end.hpp>
#include <seam/runtime/stream_fence.hpp>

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
      : place_{choice.place},
        created_{choice.given ? owned_stream<Api>{} : create_stream()},
        queue_{choice.given.value_or(created_.get())},
        private_{create_stream()} {}

  /// The device, with its context.
  [[nodiscard]] const typename Api::place& place() const noexcept { return place_; }

  /// @name Members that `driver` and `driver_traits` describe
  /// @{

  /// See there.
  [[nodiscard]] stream queue() const noexcept { return queue_; }
  [[nodiscard]] fence record() { return detail::runtimes_closed() ? fence{} : record_on(queue_); }
  [[nodiscard]] bool reached(const fence& mark) const { return mark.reached(); }
  void wait(const fence& mark) const { mark.wait(); }
  void check_queue() const { refuse_capture(queue_); }

  [[nodiscard]] bool capturing() const {
    if (!is_capturing(queue_)) return false;
    // A null stream is never captured itself, but cannot be used while a blocking stream is.
    if constexpr (requires { Api::can_capture(queue_); }) {
      if (Api::can_capture(queue_)) return true;
    }
    refuse();
  }

  void finish() const {
    if (detail::runtimes_closed()) return;
    check_queue();
    drain(queue_);
  }

  void fork(stream other) {
    if (const auto inside = enter(); Api::place_of_stream(other) != place_) {
      throw std::invalid_argument{
          "a loan extends only to streams of its policy's device and context"};
    }
    order(other, queue_);
  }

  void join(stream other) {
    // A static loan's destructor gets here while the process exits.
    if (!detail::runtimes_closed()) order(queue_, other);
  }

  void join(const fence& mark) const { join(mark.event()); }
  void join(typename Api::event mark) const { follow(queue_, mark); }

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
    if (other.place_ != place_ && (capturing() || other.capturing())) {
      throw unsupported{"a graph cannot hold a copy between two devices; make it between launches"};
    }
    if (other.queue_ == queue_ && other.place_ == place_) return enqueue(queue_);
    if (const bool captured = capturing(); captured != other.capturing()) {
      // Only `seam::capture` can order its launches with the stream that is not captured.
      if (detail::open_recording == nullptr) refuse();
      return enqueue(captured ? queue_ : other.queue_);
    }
    Api::follow(queue_, other.signal().event());
    try {
      enqueue(queue_);
      const fence end = signal();
      const auto there = other.enter();
      Api::follow(other.queue_, end.event());
    } catch (...) {
      // No fence of the other stream would cover what was enqueued.
      if (!capturing()) detail::insist_on([&] { drain(queue_); });
      throw;
    }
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
    return events_->record(queue_);
  }

  /// Puts `later` behind the work on `earlier`. If that is being captured, `later` joins the
  /// capture.
  void order(stream later, stream earlier) {
    if (!capturing() || !is_capturing(earlier)) return follow(later, record_on(earlier).event());
    const auto inside = enter();
    Api::follow(later, events_->record(earlier).event());
  }

  [[nodiscard]] owned_stream<Api> create_stream() const {
    const auto inside = enter();
    return {place_, Api::create_stream()};
  }

  void follow(stream queue, typename Api::event mark) const {
    refuse_capture(queue);
    const auto inside = enter();
    Api::follow(queue, mark);
  }

  typename Api::place place_;
  owned_stream<Api> created_;
  stream queue_;
  owned_stream<Api> private_;
  std::shared_ptr<typename fence::pool> events_ = std::make_shared<typename fence::pool>(place_);
};

}  // namespace seam
