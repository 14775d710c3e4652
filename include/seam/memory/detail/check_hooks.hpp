#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include <seam/memory/driver_traits.hpp>
#include <seam/shape/block_copy.hpp>
#include <seam/shape/box_copy.hpp>

// `driver_traits` finds a hook by trying to call it, so it would take one with the wrong signature
// for none, and the driver would silently go without it. These checks find hooks by name instead.
namespace seam::detail {

struct hook_names {
  int synchronous, transparent, drains, maps_directly, indivisible, poisons, release;
  int describe, adopt, admit, shows_own_bytes, settled, allocate_in_order, deallocate_in_order;
  int caches_slots, finish, order, fork, join, check_queue, capturing, copy, fill, copy_end;
  int copy_blocks, cannot_copy_blocks;
  int default_engine, single_threaded, pin, cannot_pin, granule, allows_padding;
  int fork_side_queues, join_side_queues, free_memory, dlpack_device;
  int root, lent, engine_copies, notify, has_loans, translates, leaked, refused_free, movable;
};

/// If `D` has a member of one of those names, the name is ambiguous in this class, whether the
/// member is private, overloaded or a template.
template <class D>
struct beside_hook_names : D, hook_names {};

/// `lacks(requires { &in::name; })` says whether `D` has no member `name`. If `PlainOnly`, it sees
/// only a public member that is neither overloaded, a template nor turned off by a constraint.
template <class D, bool PlainOnly>
struct name_search {
  using in = std::conditional_t<PlainOnly, D, beside_hook_names<D>>;
  static constexpr bool lacks(bool has_address) noexcept { return has_address != PlainOnly; }
};

struct no_members {};

/// Stands for the argument of `join`, whose event type is the driver's choice.
struct any_event {
  template <class Event>
  operator Event() const;
};

// Only a macro can take the name of a member. It is undefined again below.
#define SEAM_HOOK(search, name, ...)                                               \
  static_assert(                                                                   \
      search::lacks(requires { &search::in::name; }) ||                            \
          requires(D& d, typename D::memory& memory, const queue_type& queue,      \
                   const allocation_request& request, const handover& change,      \
                   std::span<const std::byte> bytes, std::size_t size, bool& busy, \
                   void* pointer) { __VA_ARGS__; },                                \
      "the driver's " #name                                                        \
      " has the name of a hook; rename it, or make this "                          \
      "valid: " #__VA_ARGS__)

/// Fails to compile if a member of `D` has a hook's name, and cannot be used as that hook.
template <driver D>
struct check_hooks {
  using traits = driver_traits<D>;
  using queue_type = typename traits::queue_type;
  // Nothing can derive from a final driver, so only its plain members are seen.
  using any = name_search<D, std::is_final_v<D>>;
  // For the hooks that an adaptor turns off by a constraint, if its upstream lacks them.
  using offered = name_search<D, std::is_final_v<D> || requires(D& d) { d.root(); }>;
  // For a hook that a base turns off by a constraint, if its runtime lacks the call.
  using plain = name_search<D, true>;
  // For the hooks that take `copy_end`s. `stream_driver` has them even where the driver on it has
  // no such ends, and turns them off for a runtime that has no kernel.
  using with_ends = name_search<std::conditional_t<traits::copies_boxes, D, no_members>, true>;

  // clang-format off
  SEAM_HOOK(any, synchronous, typename std::bool_constant<D::synchronous>);
  SEAM_HOOK(any, transparent, typename std::bool_constant<D::transparent>);
  SEAM_HOOK(any, drains, typename std::bool_constant<D::drains>);
  SEAM_HOOK(any, maps_directly, typename std::bool_constant<D::maps_directly>);
  SEAM_HOOK(any, indivisible, typename std::bool_constant<D::indivisible>);
  SEAM_HOOK(any, poisons, typename std::bool_constant<D::poisons>);
  SEAM_HOOK(any, release, typename std::integral_constant<release_rule, D::release>);

  SEAM_HOOK(any, describe, { d.describe() } -> std::convertible_to<backend_info>);
  SEAM_HOOK(offered, adopt,
            { d.adopt(request, pointer) } -> std::convertible_to<typename D::memory>);
  SEAM_HOOK(any, admit, d.admit(memory, side::host, change.mode));
  SEAM_HOOK(any, shows_own_bytes,
            { d.shows_own_bytes(memory, change, std::uint64_t{}) } -> std::convertible_to<bool>);
  SEAM_HOOK(any, settled, { d.settled(memory) } -> std::convertible_to<bool>);
  SEAM_HOOK(offered, allocate_in_order,
            d.allocate_in_order(request, busy); d.deallocate_in_order(memory));
  SEAM_HOOK(offered, deallocate_in_order,
            d.allocate_in_order(request, busy); d.deallocate_in_order(memory));
  SEAM_HOOK(any, caches_slots, { d.caches_slots() } -> std::convertible_to<bool>);

  SEAM_HOOK(any, finish, d.finish());
  SEAM_HOOK(any, order, d.order());
  SEAM_HOOK(offered, fork, d.fork(queue); d.join(queue));
  SEAM_HOOK(offered, join,
            requires requires { d.join(queue); } || requires { d.join(d.record()); } ||
                     requires { d.join(any_event{}); });
  SEAM_HOOK(any, check_queue, d.check_queue());
  SEAM_HOOK(any, capturing, { d.capturing() } -> std::convertible_to<bool>);
  SEAM_HOOK(offered, copy, d.copy(memory, size, memory, size, size));
  SEAM_HOOK(offered, fill, d.fill(memory, size, size, bytes));
  SEAM_HOOK(offered, copy_end,
            d.copy_end(memory).offset;
            traits::root(d).route(d.copy_end(memory), d.copy_end(memory));
            traits::root(d).copy_boxes(d.copy_end(memory), d.copy_end(memory),
                                       std::span<const box_copy>{}));
  SEAM_HOOK(with_ends, copy_blocks,
            d.copy_blocks(d.copy_end(memory), d.copy_end(memory), block_copy{});
            d.cannot_copy_blocks(d.copy_end(memory), d.copy_end(memory)));
  SEAM_HOOK(with_ends, cannot_copy_blocks,
            d.copy_blocks(d.copy_end(memory), d.copy_end(memory), block_copy{});
            { d.cannot_copy_blocks(d.copy_end(memory), d.copy_end(memory)) }
                -> std::convertible_to<const char*>);

  SEAM_HOOK(any, default_engine, d.default_engine());
  SEAM_HOOK(any, single_threaded, { d.single_threaded() } -> std::convertible_to<bool>);
  SEAM_HOOK(any, pin, { d.pin(bytes) } -> std::convertible_to<std::shared_ptr<void>>);
  SEAM_HOOK(any, cannot_pin, { d.cannot_pin() } -> std::convertible_to<const char*>);
  SEAM_HOOK(any, granule, { d.granule() } -> std::convertible_to<std::size_t>);
  SEAM_HOOK(any, allows_padding, { d.allows_padding() } -> std::convertible_to<bool>);
  SEAM_HOOK(any, fork_side_queues, d.fork_side_queues());
  SEAM_HOOK(any, join_side_queues, d.join_side_queues());
  SEAM_HOOK(plain, free_memory, { d.free_memory() } -> std::convertible_to<std::size_t>);
  SEAM_HOOK(any, dlpack_device, std::as_const(d).dlpack_device());

  SEAM_HOOK(any, root, d.root());
  SEAM_HOOK(any, lent, d.lent(memory, change));
  SEAM_HOOK(any, engine_copies, d.engine_copies(memory, side::host, size));
  SEAM_HOOK(any, notify, d.notify(memory, block_event::retired, size));
  SEAM_HOOK(offered, has_loans, { d.has_loans() } -> std::convertible_to<bool>);
  SEAM_HOOK(any, translates, { d.translates(memory) } -> std::convertible_to<bool>);
  SEAM_HOOK(offered, leaked, d.leaked(memory));
  SEAM_HOOK(offered, refused_free, d.refused_free(static_cast<const void*>(pointer)));
  SEAM_HOOK(offered, movable, d.movable(memory)->lend(change));
  // clang-format on

  using handle = typename D::memory;
  static_assert(
      !requires(D& d, handle& m) { d.orphaned(m); } &&
          !requires(D& d, handle& m) { d.retired(m); } &&
          !requires(D& d, handle& m) { d.written_off(m); } &&
          !requires(D& d, handle& m) { d.destroyed(m, std::size_t{}); },
      "a driver's orphaned, retired, written_off and destroyed are never called; handle those "
      "events in notify(memory, block_event, offset)");
};

#undef SEAM_HOOK

}  // namespace seam::detail
