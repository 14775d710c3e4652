#pragma once

#include <concepts>
#include <cstddef>
#include <span>

#include <seam/shape/strided_box.hpp>
#include <seam/transfer/staging_options.hpp>

namespace seam {

/// A function for the driver to call when a link gets that far. It makes no driver call itself.
struct link_callback {
  void (*run)(link_callback&) noexcept = nullptr;  ///< The link calls `run(*this)`.
};

/// All that `staging_engine` needs from a vendor: an in-order queue that copies one way.
///
/// An `endpoint` describes the policy's device and queue. An engine has one, and four links that
/// are made from it, and from whether they upload, without a driver call.
///
/// | Endpoint | Meaning |
/// |---|---|
/// | `queue()` | The policy's queue. |
/// | `place()` | Optional. Its device or context: engines with equal places share their rings. |
/// | `route_for(array)` | The best route for that memory: `direct` if the device can reach it. |
/// | `shares_memory()` | The device uses the host's memory, so staging would only copy twice. |
/// | `single_threaded()` | The driver has no locks, so no worker may call it. |
/// | `allocate_pinned(bytes)` | A `pinned_memory`, whose `get()` is aligned to 256 bytes. |
///
/// An `address` is a place on the device. An `event` is a point in a queue, or none if it is
/// default-constructed.
///
/// | Link | Meaning |
/// |---|---|
/// | `address_of(memory, offset)`, `event_of(fence)` | Convert the driver's own types. |
/// | `copies_boxes<Native>` | Whether one command moves several rows of such memory. |
/// | `reached(event)`, `wait(event)` | Poll an event, or block on it. |
/// | `follow(event)`, `call(callback)` | Enqueue a wait, or a callback. |
/// | `copy(address, host, box)` | Enqueues a copy between `host` and `box.slot_offset`. |
/// | `submit()` | Sends off what was enqueued, and returns the event at its end. |
/// | `hold_queue(event)` | Makes later work on the policy's queue wait for the event. |
/// | `drain()` | Waits until the link is idle. |
///
/// The rest is optional, and speeds up scattered copies and mapped files. In an uploading link, the
/// target's offsets count from `address` and the source's from `host`; otherwise the reverse.
/// `host` lies in a ring, or in memory for which `route_for` said `direct`. The numbers of a
/// `block_copy` last until its commands are over.
///
/// | Link | Meaning |
/// |---|---|
/// | `copy_blocks(address, host, block_copy)` | Enqueues a kernel, or failing that plain copies. |
/// | `kernels_reach_host` | A constant. If it is false, the host's side has no numbers. |
/// | `copy_runs(address, host, box_copies)` | Enqueues single rows as one batch, in no order. |
///
/// | Endpoint | Meaning |
/// |---|---|
/// | `cannot_copy_blocks(address)` | Why the kernel cannot serve that memory, or null. Cheap. |
/// | `load_block_kernel()` | Loads the kernel if it can, as `copy_blocks` does. Never throws. |
/// | `pin_mapping(pages, mapping)` | Makes read-only pages `direct`, or returns null. |
///
/// Loading the kernel may wait for the device. `pin_mapping` returns a `std::shared_ptr<void>`.
/// When that ends, the pages are unpinned, and then the shared pointer `mapping` is dropped.
/// Unpinning waits for the device, so beside a channel's kernel both are put off.
///
/// Any thread may call the endpoint, the static members and `drain` at any time. The other members
/// are called by one thread at a time.
template <class L>
concept staging_link =
    std::constructible_from<L, const typename L::endpoint&, bool> &&
    std::semiregular<typename L::address> && std::movable<typename L::event> &&
    std::default_initializable<typename L::event> && std::movable<typename L::pinned_memory> &&
    requires(L& link, const typename L::endpoint& endpoint, const typename L::address& device,
             const typename L::event& event, const typename L::pinned_memory& pinned,
             std::span<const std::byte> array, const strided_box& box, std::byte* host,
             link_callback& callback) {
      endpoint.queue();
      { endpoint.route_for(array) } -> std::same_as<staging_route>;
      { endpoint.shares_memory() } -> std::same_as<bool>;
      { endpoint.single_threaded() } -> std::same_as<bool>;
      { endpoint.allocate_pinned(std::size_t{}) } -> std::same_as<typename L::pinned_memory>;
      { pinned.get() } -> std::same_as<std::byte*>;
      { L::reached(event) } -> std::same_as<bool>;
      L::wait(event);
      link.follow(event);
      link.call(callback);
      link.copy(device, host, box);
      { link.submit() } -> std::same_as<typename L::event>;
      link.hold_queue(event);
      link.drain();
    };

}  // namespace seam
