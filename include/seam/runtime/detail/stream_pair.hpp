#pragma once

#include <seam/memory/error.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/runtime/detail/recording_list.hpp>
#include <seam/runtime/detail/refusals.hpp>
#include <seam/runtime/stream_copy_end.hpp>
#include <seam/shape/box_copy.hpp>

namespace seam::detail {

/// The queues of the two ends of a copy on the device. `own` is the one that makes the copy; the
/// two are the same for a copy within one policy.
template <stream_api Api>
class stream_pair {
 public:
  stream_pair(const stream_queue<Api>& own, const stream_copy_end<Api>& to,
              const stream_copy_end<Api>& from) noexcept
      : own_{own},
        other_{to.queue == &own ? *from.queue : *to.queue},
        has_alias_{to.kind == copy_end_kind::alias || from.kind == copy_end_kind::alias} {}

  [[nodiscard]] route_info route() const {
    const typename Api::place& here = own_.place();
    const typename Api::place& there = other_.place();
    if (there == here) return {copy_route::device, "both are on one device"};
    if (there.device == here.device) return {copy_route::host, "their contexts differ"};
    if (has_alias_)
      return {copy_route::host, "ordinary host memory is shared with one device only"};
    if (!Api::has_peer_access(here, there)) {
      return {copy_route::host, "the two devices cannot reach each other's memory"};
    }
    // Only the attempt shows whether both devices have room for another peer.
    if (const auto inside = own_.enter(); !Api::enable_peer_access(there)) {
      return {copy_route::host, "one of the devices can take no more peers"};
    }
    return {copy_route::peer, "the devices are peers"};
  }

  /// See `stream_queue::in_both_orders`.
  template <class Enqueue>
  void in_both_orders(Enqueue enqueue) const {
    const auto inside = own_.enter();
    const bool one_place = other_.place() == own_.place();
    if (!one_place && (own_.capturing() || other_.capturing())) {
      throw unsupported{"a graph cannot hold a copy between two devices; make it between launches"};
    }
    if (one_place && other_.queue() == own_.queue()) return enqueue(own_.queue());
    if (const bool captured = own_.capturing(); captured != other_.capturing()) {
      // Only `seam::capture` can order its launches with the stream that is not captured.
      const typename Api::stream on = captured ? own_.queue() : other_.queue();
      if (!recordings().of_captured(on)) throw_during_capture();
      return enqueue(on);
    }
    Api::follow(own_.queue(), other_.signal().event());
    try {
      enqueue(own_.queue());
      const auto end = own_.signal();
      const auto there = other_.enter();
      Api::follow(other_.queue(), end.event());
    } catch (...) {
      // No fence of the other stream would cover what was enqueued.
      if (!own_.capturing()) insist_on([&] { own_.drain(own_.queue()); });
      throw;
    }
  }

 private:
  const stream_queue<Api>& own_;
  const stream_queue<Api>& other_;
  bool has_alias_;
};

}  // namespace seam::detail
