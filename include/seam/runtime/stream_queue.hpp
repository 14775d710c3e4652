#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <optional>
#include <stdexcept>

#include <seam/memory/error.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/runtime/detail/api_handle.hpp>
#include <seam/runtime/detail/graph_observer.hpp>
#include <seam/runtime/detail/policy_streams.hpp>
#include <seam/runtime/detail/refusals.hpp>
#include <seam/runtime/detail/runtime_exit.hpp>
#include <seam/runtime/detail/stream_pair.hpp>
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
  /// Tells the graphs of `seam::capture` which memory they use.
  using capture_observer = detail::graph_observer;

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
    detail::throw_during_capture();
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
    return detail::stream_pair<Api>{*this, to, from}.route();
  }
  /// @}

  /// Whether `other` is the policy's stream, or the one that it swaps with while a channel is open.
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
  /// streams of both ends, and before all their later work. One end is this driver's. A copy that
  /// is `aside` runs on the private stream instead, and is over on return.
  template <class Enqueue>
  void in_both_orders(const stream_copy_end<Api>& to, const stream_copy_end<Api>& from,
                      Enqueue enqueue) {
    if (!to.aside) return detail::stream_pair<Api>{*this, to, from}.in_both_orders(enqueue);
    const auto inside = enter();
    const std::exception_ptr failure = detail::failure_of([&] { enqueue(private_queue()); });
    drain(private_queue());
    if (failure) std::rethrow_exception(failure);
  }

  /// A cell that holds `queue()` even after that changes, for an engine that may outlive this.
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
    if (is_capturing(queue)) detail::throw_during_capture();
  }

 private:
  /// @cond INTERNAL
  friend detail::stream_pair<Api>;
  /// @endcond

  /// An event behind the work on the policy's stream, which may be part of a capture.
  [[nodiscard]] fence signal() const {
    const auto inside = enter();
    return events_->record(queue());
  }

  /// Puts `later` behind the work on `earlier`. If that is being captured, `later` joins the
  /// capture.
  void put_behind(stream later, stream earlier) {
    if (!capturing() || !is_capturing(earlier)) return follow(later, record_on(earlier).event());
    link(later, earlier);
  }

  /// If only one of the two streams is being captured, the side stream has no work of this loan,
  /// and is not joined.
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
