#pragma once

#include <concepts>
#include <cstddef>
#include <span>

#include <seam/host/staging_options.hpp>
#include <seam/scratch/strided_box.hpp>

namespace seam::detail {

/// A function for the driver to call when a link gets that far. It makes no driver call itself.
struct link_callback {
  void (*run)(link_callback&) noexcept = nullptr;
  void* link_data = nullptr;  ///< The link's own.
};

/// All that staging needs from a vendor: an in-order queue of its own that copies one way.
///
/// A `site` describes the policy's device and queue, and names the best route for an array. A link
/// is made from one that outlives it, and from whether it uploads, without a driver call. An
/// `address` is a place on the device, and a `mark` a point in a queue, or none. `address_of` and
/// `mark_of` make them of a driver's own types, and `copies_boxes<Native>` says whether one command
/// moves several rows.
///
/// - `pin` allocates the link's pinned memory. It is not called again once it has succeeded.
/// - `follow`, `call` and `copy` enqueue; `copy` goes between `host` and `box.slot_offset`.
/// - `submit` sends off what was enqueued and marks its end; `reached` polls such a mark.
/// - `hold_queue` makes later work on the policy's queue wait for a mark.
/// - `drain` waits until the link is idle.
///
/// `pin` may be called at any time; the others are called by one thread at a time.
template <class L>
concept staging_link =
    std::constructible_from<L, const typename L::site&, bool> &&
    std::semiregular<typename L::address> && std::movable<typename L::mark> &&
    requires(L& link, const typename L::site& site, const typename L::address& device,
             const typename L::mark& mark, std::span<const std::byte> array, const strided_box& box,
             std::byte* host, link_callback& callback) {
      site.queue();
      { site.route_for(array) } -> std::same_as<staging_route>;
      { site.shares_memory() } -> std::same_as<bool>;
      { site.single_threaded() } -> std::same_as<bool>;
      { link.pin(std::size_t{}) } -> std::same_as<std::byte*>;
      link.follow(mark);
      link.call(callback);
      link.copy(device, host, box);
      { link.submit() } -> std::same_as<typename L::mark>;
      { link.reached(mark) } -> std::same_as<bool>;
      link.hold_queue(mark);
      link.drain();
    };

}  // namespace seam::detail
