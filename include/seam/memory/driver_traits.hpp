#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include <seam/memory/driver.hpp>

namespace seam {

/// The optional members of a driver, its *hooks*, and what stands in for each that it leaves out.
/// A policy does not compile if a member of its driver has a hook's name, but another signature.
///
/// | Constant | Meaning |
/// |---|---|
/// | `synchronous` | Work is over when its call returns, so nothing is ever pending. |
/// | `transparent` | It is `synchronous`, the host can use `device`, and a handover does nothing. |
/// | `drains` | `to_host` honours `queue_wait::required`, which saves a fence. |
/// | `maps_directly` | `to_host` honours `handover::direct`. |
/// | `indivisible` | A pool must not split allocations, though the driver is `splittable`. |
/// | `poisons` | The driver fills what an `overwrite` guard hands out, so seam does not clear it. |
/// | `release` | A `release_rule`; `wait` by default. |
///
/// | For memory | Meaning |
/// |---|---|
/// | `describe()` | Returns a `backend_info`. |
/// | `adopt(request, void*)` | Shares existing memory of the request's home without owning it. |
/// | `admit(memory, side, mode)` | Throws if the memory's flags forbid that access. |
/// | `shows_own_bytes(memory, handover, owner)` | True if an `overwrite` guard needs no clearing. |
/// | `settled(memory)` | False while `to_host` would wait for an unmap that is behind other work. |
/// | `deallocate_in_order(memory)` | Frees a buffer that work on the queue may still be using. |
/// | `allocate_in_order(request, bool& busy)` | May return such memory, if it then sets `busy`. |
/// | `caches_slots()` | True if the slots of a pad that ends should be kept for the next. |
///
/// | For the queue | Meaning |
/// |---|---|
/// | `finish()` | Waits for the whole queue. |
/// | `order()` | Puts later work behind earlier work, on a queue that may reorder them. |
/// | `fork(queue)`, `join(queue or event)` | Orders another queue behind this one, and back. |
/// | `check_queue()` | Throws if the queue cannot take a loan now, as during a stream capture. |
/// | `capturing()` | Whether the queue is being captured; if so, buffers may still be lent. |
/// | `copy(to, offset, from, offset, bytes)` | Enqueues a copy on the device. |
/// | `fill(memory, offset, bytes, pattern)` | Enqueues a fill with a pattern of any length. |
/// | `copy_end(memory)` | A value that names the memory and its queue, and has an `offset`. |
///
/// | Asked only of the innermost driver | Meaning |
/// |---|---|
/// | `route(to, from)` | The `route_info` between two `copy_end`s, one of them this driver's. |
/// | `copy_boxes(to, from, boxes)` | Enqueues `box_copy`s between them, in both queues' order. |
/// | `copy_blocks(to, from, blocks)` | The same for a `block_copy`, by a kernel if it can. |
/// | `cannot_copy_blocks(to, from)` | Why that kernel cannot serve the two, or null. |
/// | `default_engine()` | The engine of pads that are given none; `inline_engine` by default. |
/// | `single_threaded()` | True if seam's own threads must not call the driver. |
/// | `pin(bytes)` | Pins host memory until the `std::shared_ptr<void>` that it returns is gone. |
/// | `cannot_pin()` | Why the device does not reach host memory after `seam::pin`, or null. |
/// | `granule()` | A power of two that a pool aligns its blocks and their sizes to. |
/// | `allows_padding()` | False if `checked` may not add bytes of its own to an allocation. |
/// | `fork_side_queues()`, `join_side_queues()` | `fork` and `join` of queues that loans cover. |
/// | `free_memory()` | The bytes that the device has free now, or all it has if it cannot tell. |
/// | `dlpack_device() const` | The `DLDevice` that the memory lies on. |
///
/// | For adaptors | Meaning |
/// |---|---|
/// | `root()` | Returns the innermost driver. |
/// | `lent(memory, handover)` | Called for each of the user's loans, once the device has it. |
/// | `engine_copies(memory, side, bytes)` | Called for a copy to that side past the driver. |
/// | `notify(memory, block_event, offset)` | Called for each event; `offset` is an element's. |
/// | `has_loans()` | Whether any container is lent. It turns on `element_destroyed`. |
/// | `translates(memory)` | True if it rewrites the pointers into that memory for `lend_all`. |
/// | `leaked(memory)` | Called for each block that outlives the policy, which is then freed. |
/// | `refused_free(pointer)` | Called for a double or foreign free, before the error is raised. |
/// | `movable(memory)` | Points to an object as below if that buffer may move, or is null. |
///
/// A buffer that may move has a `device` only under a loan, and its driver is `indivisible`.
///
/// | Of a movable buffer | Meaning |
/// |---|---|
/// | `lend(handover)` | Has it on the device until the `std::shared_ptr<void>` returned is gone. |
/// | `with_contents(handover, visit)` | Calls `visit` with a `copy_end` that has those bytes now. |
/// | `keep_address()` | It must never move again. Throws `unsupported` if it is not there. |
/// | `stay_put()` | Makes it an ordinary buffer for good, so that `movable` returns null. |
/// | `prefetch()` | Starts to bring it to the device, or returns false. |
/// | `find_stale_addresses()` | Called by `checked`: using an address that it left is a bug. |
///
/// `write` may return `true` to say that the data has arrived and nothing is left on the queue.
///
/// `copy_blocks` and `cannot_copy_blocks` come as a pair. Without them, each block is a copy of its
/// own.
///
/// A member that has a hook's name and is private, or is data, does not compile either. In two
/// places the check sees only public members that are neither templates nor overloaded: in a
/// `final` driver, and for the hooks that an adaptor may lack because its upstream does, such as
/// `copy`.
template <driver D>
struct driver_traits {
  using memory = typename D::memory;  ///< The handle of one allocation.
  /// The queue or stream.
  using queue_type = std::remove_cvref_t<decltype(std::declval<D&>().queue())>;

  /// Whether kernels are given pointers.
  static constexpr bool pointers =
      std::same_as<decltype(std::declval<D&>().device(std::declval<memory&>())), std::byte*>;
  /// See the table.
  static constexpr bool synchronous = requires { requires D::synchronous; };
  /// See the table.
  static constexpr bool drains = requires { requires D::drains; };
  /// See the table.
  static constexpr bool maps_directly = requires { requires D::maps_directly; };
  /// See the table.
  static constexpr bool indivisible = requires { requires D::indivisible; };

  /// See the table.
  static constexpr bool poisons = requires { requires D::poisons; };

  /// See the table.
  static constexpr bool transparent = requires { requires D::transparent; };

  /// Whether the driver has `has_loans`.
  static constexpr bool watches_elements = requires(D& d) { d.has_loans(); };
  /// See the table.
  static constexpr release_rule release = [] {
    if constexpr (requires { D::release; }) {
      return D::release;
    } else {
      return release_rule::wait;
    }
  }();
  /// Whether the driver has `adopt`.
  static constexpr bool adopts =
      requires(D& d, const allocation_request& request, void* p) { d.adopt(request, p); };
  /// Whether the driver has `copy`.
  static constexpr bool copies =
      requires(D& d, memory& m, std::size_t n) { d.copy(m, n, m, n, n); };
  /// Whether the driver has `fill`.
  static constexpr bool fills = requires(D& d, memory& m, std::size_t n,
                                         std::span<const std::byte> p) { d.fill(m, n, n, p); };

  /// Whether the driver has `allocate_in_order` and `deallocate_in_order`.
  static constexpr bool orders_memory =
      requires(D& d, memory& m, const allocation_request& request, bool& busy) {
        d.allocate_in_order(request, busy);
        d.deallocate_in_order(m);
      };
  /// Whether the driver has `movable`.
  static constexpr bool moves_memory = requires(D& d, memory& m) { d.movable(m); };
  /// Whether the driver has `copy_end`. Its root then has `route` and `copy_boxes`.
  static constexpr bool copies_boxes = requires(D& d, memory& m) { d.copy_end(m); };

  /// The driver's description, or one that says it has none.
  static backend_info describe(D& d) {
    if constexpr (requires { d.describe(); }) {
      return d.describe();
    } else {
      return {"custom", "unknown", "unknown", "the driver has no describe()"};
    }
  }

  /// Waits for all work on the queue.
  static void finish(D& d) {
    if constexpr (requires { d.finish(); }) {
      d.finish();
    } else {
      d.wait(d.record());
    }
  }

  /// Lets the driver refuse an access.
  static void admit(D& d, memory& m, side holder, access_mode mode) {
    if constexpr (requires { d.admit(m, holder, mode); }) d.admit(m, holder, mode);
  }

  /// Lets the driver refuse a loan.
  static void check_queue(D& d) {
    if constexpr (requires { d.check_queue(); }) d.check_queue();
  }

  /// Whether the queue is being captured. A driver without the member may refuse the loan instead.
  static bool capturing(D& d) {
    if constexpr (requires { d.capturing(); }) {
      return d.capturing();
    } else {
      check_queue(d);
      return false;
    }
  }

  /// Whether seam's own threads must not call the driver.
  static bool single_threaded(D& d) noexcept {
    if constexpr (requires { root(d).single_threaded(); }) {
      return root(d).single_threaded();
    } else {
      return false;
    }
  }

  /// Whether kernels can follow host pointers into the memory, though their own address differs.
  static bool translates(D& d, memory& m) noexcept {
    if constexpr (requires { d.translates(m); }) {
      return d.translates(m);
    } else {
      return false;
    }
  }

  /// Tells the driver what has happened to an allocation.
  static void notify(D& d, memory& m, block_event what, std::size_t offset = 0) noexcept {
    if constexpr (requires { d.notify(m, what, offset); }) d.notify(m, what, offset);
  }

  /// Whether a map would not have to wait for the driver's own work on the memory.
  static bool settled(D& d, memory& m) {
    if constexpr (requires { d.settled(m); }) {
      return d.settled(m);
    } else {
      return true;
    }
  }

  /// Whether the policy keeps the slots of its pads.
  static bool caches_slots(D& d) noexcept {
    if constexpr (requires { d.caches_slots(); }) {
      return d.caches_slots();
    } else {
      return false;
    }
  }

  /// Pins host memory, if the driver can.
  static std::shared_ptr<void> pin(D& d, std::span<const std::byte> range) {
    if constexpr (requires { d.pin(range); }) {
      return d.pin(range);
    } else {
      return nullptr;
    }
  }

  /// Null if the device reaches host memory after `pin`, and otherwise the reason.
  static const char* cannot_pin(D& d) noexcept {
    if constexpr (requires { d.cannot_pin(); }) {
      return d.cannot_pin();
    } else if constexpr (transparent || requires { d.pin(std::span<const std::byte>{}); }) {
      return nullptr;
    } else {
      return "the policy's driver has no pin()";
    }
  }

  /// Tells the driver of a loan.
  static void lent(D& d, memory& m, const handover& change) {
    if constexpr (requires { d.lent(m, change); }) d.lent(m, change);
  }

  /// Tells the driver of an engine's copy.
  static void engine_copies(D& d, memory& m, side to, std::size_t bytes) noexcept {
    if constexpr (requires { d.engine_copies(m, to, bytes); }) d.engine_copies(m, to, bytes);
  }

  /// Puts later work behind earlier work.
  static void order(D& d) {
    if constexpr (requires { d.order(); }) d.order();
  }

  /// Puts the queues that every loan covers behind the driver's own.
  static void fork_side_queues(D& d) {
    if constexpr (requires { root(d).fork_side_queues(); }) root(d).fork_side_queues();
  }

  /// Puts the driver's queue behind those that every loan covers.
  static void join_side_queues(D& d) {
    if constexpr (requires { root(d).join_side_queues(); }) root(d).join_side_queues();
  }

  /// Whether the memory that an `overwrite` guard hands out holds nothing of another allocation's.
  /// `owner` names the allocation, and is never used for another.
  static bool shows_own_bytes(D& d, memory& m, const handover& change, std::uint64_t owner) {
    if constexpr (requires { d.shows_own_bytes(m, change, owner); }) {
      return d.shows_own_bytes(m, change, owner);
    } else {
      return transparent;
    }
  }

  /// Calls `write`; true if nothing is left on the queue.
  static bool write(D& d, memory& m, std::size_t offset, std::span<const std::byte> from,
                    bool idle) {
    if constexpr (std::is_void_v<decltype(d.write(m, offset, from, idle))>) {
      d.write(m, offset, from, idle);
      return false;
    } else {
      return d.write(m, offset, from, idle);
    }
  }

  /// The innermost driver.
  static auto& root(D& d) noexcept {
    if constexpr (requires { d.root(); }) {
      return d.root();
    } else {
      return d;
    }
  }
};

}  // namespace seam
