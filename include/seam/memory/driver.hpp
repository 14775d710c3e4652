#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <string>

#include <seam/memory/access.hpp>

namespace seam {

namespace detail {
class block_list;
}  // namespace detail

/// The two owners that memory can have.
enum class side : unsigned char { host, device };

/// A place in the user's source.
struct source_site {
  const char* file = "";  ///< The file's name, or "" if unknown.
  int line = 0;           ///< The line in it.

  /// An unknown place.
  source_site() = default;

  /// Explicit, or `map(access, {0, 3})` would take its range for a place, and map everything.
  constexpr explicit source_site(const char* name, int number) noexcept
      : file{name}, line{number} {}

  /// As a default argument, the place of the call.
  static constexpr source_site here(const char* name = __builtin_FILE(),
                                    int number = __builtin_LINE()) noexcept {
    return source_site{name, number};
  }
};

/// What a driver is asked to allocate.
struct allocation_request {
  std::size_t bytes = 0;      ///< Never 0.
  std::size_t alignment = 1;  ///< A power of two, for the host's and the device's address alike.
  side home = side::device;   ///< The owner at rest. Memory of the host keeps one host address.
  source_site where{};        ///< Who asked.
  bool for_slots = false;     ///< It is for a scratchpad, and may be kept for the next one.
};

/// Whether `to_host` must not, may or must wait for the work on the driver's queue.
enum class queue_wait : unsigned char {
  never,     ///< All conflicting work is over, and the rest must not be waited for.
  allowed,   ///< All conflicting work is over; going through the queue is fine if it is faster.
  required,  ///< Wait for the whole queue first. Only drivers that set `drains` are given this.
};

/// Why a range changes owner.
enum class handover_cause : unsigned char {
  guard,     ///< A map or a loan begins or ends.
  lifetime,  ///< Memory of the host was just allocated, or is about to be freed.
};

/// One change of owner. Both halves of a guard are given the same range, mode, wait and flags.
struct handover {
  std::size_t offset = 0;                        ///< In bytes, from the allocation's start.
  std::size_t bytes = 0;                         ///< Never 0.
  bool contents = false;                         ///< Whether the new owner must see the data.
  access_mode mode = access_mode::read_write;    ///< The guard's access.
  queue_wait wait = queue_wait::never;           ///< For `to_host`.
  handover_cause cause = handover_cause::guard;  ///< What caused it.
  bool direct = false;                           ///< The user asked for an uncached mapping.
  bool whole = false;         ///< A whole container is lent: its spare capacity is off limits too.
  bool linked = false;        ///< `lend_all`: kernels may follow pointers between the blocks.
  bool aside = false;         ///< A thread of the library maps: best leave the queue alone.
  std::byte* host = nullptr;  ///< For `to_device`: the host's address of this range.
  source_site where{};        ///< Where the guard was taken.
  /// seam's own, for a claim on only some blocks of the range. A driver is given each run instead.
  const detail::block_list* blocks = nullptr;
};

/// When an allocation that the device may still be using reaches `deallocate`.
enum class release_rule : unsigned char {
  wait,       ///< After the freeing thread has waited for the work.
  immediate,  ///< At once, because the API itself keeps the memory until the work is over.
  defer,      ///< Once a later call finds the work over. Freeing never waits.
};

/// What a driver's optional `notify` is told about one of its allocations.
enum class block_event : unsigned char {
  orphaned,           ///< It was freed while guards still hold it.
  retired,            ///< It was freed, and reaches `deallocate` once its work is over.
  written_off,        ///< Ending its last guard has failed, and will not be tried again.
  element_destroyed,  ///< A container destroyed an element of it, while `has_loans()` was true.
};

/// What a policy runs on, and how.
struct backend_info {
  std::string name;                ///< The policy's name.
  std::string device;              ///< The device's name.
  std::string mode;                ///< How the memory is shared.
  std::string reason;              ///< Why that mode is in use.
  std::size_t max_allocation = 0;  ///< The largest allocation in bytes, or 0 if unknown.
};

/// The operations that are particular to one API. `basic_policy` makes a policy of them.
///
/// Any of them may be called from several threads at once, for one allocation too. The library
/// checks ranges and conflicts first, and calls `to_host` only after conflicting work is over.
///
/// - `to_host` returns the host's address of the range; `to_device` orders its effect before all
///   later work on the queue. Memory whose home is the host gets one `to_host` after `allocate` and
///   one `to_device` before `deallocate`, with the cause `lifetime`.
/// - Two `read_only` maps may overlap, so `to_host` must not race with the other's reader: it
///   returns separate storage for each map, or does not write bytes that are already up to date.
/// - `device` is a `std::byte*` if kernels take pointers, and otherwise a reference to a handle.
/// - `record` marks the work enqueued so far; `reached` polls such a mark and `wait` blocks on it.
/// - `write` and `read` move bytes to and from the device's copy, and return when the host range is
///   free again. They follow the work on the queue, unless `idle` says that none touches the range.
/// - `splittable` says that host and device may hold different ranges of one allocation at once.
///   Without it, memory whose home is the host always changes owner whole.
///
/// `driver_traits` lists what a driver may add.
///
/// A buffer's map calls `to_host` and then `to_device`, and its loan calls neither. A container's
/// loan calls `to_device` and then `to_host`. A container's memory must keep the host address that
/// its first `to_host` returned.
///
/// `deallocate` is called only after the work of all loans is over, unless the hook `release` says
/// otherwise. Work that the driver itself has started, such as an asynchronous write-back, is the
/// driver's to wait for. A call that throws must leave things as they were, because it may be tried
/// again.
template <class D>
concept driver =
    std::movable<typename D::memory> && std::copyable<typename D::fence> &&
    requires(D& d, typename D::memory& memory, const typename D::fence& fence,
             const allocation_request& request, const handover& change, std::size_t offset,
             std::span<std::byte> into, std::span<const std::byte> from, bool idle) {
      { D::splittable } -> std::convertible_to<bool>;
      d.queue();
      { d.allocate(request) } -> std::same_as<typename D::memory>;
      { d.deallocate(memory) } noexcept;
      { d.to_host(memory, change) } -> std::same_as<std::byte*>;
      d.to_device(memory, change);
      { d.device(memory) } noexcept;
      d.write(memory, offset, from, idle);
      d.read(memory, offset, into, idle);
      { d.record() } -> std::same_as<typename D::fence>;
      { d.reached(fence) } -> std::same_as<bool>;
      d.wait(fence);
    };

namespace detail {

/// What memory whose home is the host gets after `allocate`, and again before `deallocate`.
constexpr handover lifetime_handover(std::size_t bytes, std::byte* host,
                                     source_site where = {}) noexcept {
  return {.bytes = bytes, .cause = handover_cause::lifetime, .host = host, .where = where};
}

}  // namespace detail
}  // namespace seam
