#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

#include <seam/io/file_array.hpp>
#include <seam/transfer/copy_async.hpp>
#include <seam/transfer/detail/outside_bytes.hpp>

namespace seam {

namespace detail {

template <class R>
inline constexpr bool is_in_file = false;

template <class T>
inline constexpr bool is_in_file<file_array<T>> = true;

template <class T>
inline constexpr bool is_in_file<file_box<T>> = true;

/// Announces a copy's use of a file or a host range while the result lives.
template <class R>
announced_access announce_side(R& side, access_mode mode) {
  if constexpr (host_range<R>) {
    return {watched_bytes(side), mode};
  } else {
    return {internals::of(side).extent(), mode};
  }
}

/// `Byte` is const for a copy from the file.
template <class Byte, class File, class Device>
pending_copy start_file_copy(const File& file, Device& device, source_site where) {
  constexpr bool writes = !std::is_const_v<Byte>;
  using end = std::conditional_t<writes, file_write, file_part>;
  pending_copy result;
  const file_part part = internals::of(file);
  const auto inside = operand_of(device);
  refuse_other_shape(part.shape, inside.shape);
  const auto move = [](const void* object, std::size_t first,
                       std::span<typename outside_bytes<Byte>::memory> memory) {
    static_cast<const end*>(object)->move(first, memory);
  };
  started_copy& started = internals::begin(result);
  started.host_side.emplace(part.extent(),
                            writes ? access_mode::overwrite : access_mode::read_only);
  const auto outside = std::make_shared<const end>(part);
  started.outside = outside;
  try {
    start_copy(
        started, inside, outside_bytes<Byte>{outside.get(), part.shape.bytes(), move},
        [](copy_in_flight&, earlier_copies&) {}, where);
  } catch (...) {
    if constexpr (writes) outside->withdraw();
    throw;
  }
  return result;
}

/// A copy that throws leaves its target unfinished, even if the caller catches that.
template <class To>
void interrupt_target(const To& to) noexcept {
  if constexpr (is_in_file<To>) internals::of(to).file->progress().interrupted = true;
}

}  // namespace detail

/// A `file_array`, or a box of one.
template <class R>
concept file_elements = detail::is_in_file<std::remove_cvref_t<R>>;

/// `copy_async` between a file and a device. The copy keeps the file open. Nothing orders it with
/// other copies of those bytes of the file.
template <class From, class To>
  requires(file_elements<From> && device_elements<To>) ||
          (device_elements<From> && file_elements<To>)
[[nodiscard]] pending_copy
    copy_async(From&& from, To&& to, source_site where = source_site::here()) try {
  if (!detail::check_operands(from, to)) return {};
  const auto range = detail::trace_copy("copy_async", to);
  if constexpr (file_elements<From>) {
    return detail::start_file_copy<const std::byte>(from, to, where);
  } else {
    return detail::start_file_copy<std::byte>(to, from, where);
  }
} catch (...) {
  detail::interrupt_target(to);
  throw;
}

/// `copy` between a file and a device range, a host range or a file. It is over on return.
/// @throws error, with the path and the offset, if a file fails; what any other `copy` throws.
template <class From, class To>
  requires(file_elements<From> && (device_elements<To> || host_range<To> || file_elements<To>)) ||
          ((device_elements<From> || host_range<From>) && file_elements<To>)
void copy(From&& from, To&& to, [[maybe_unused]] source_site where = source_site::here()) try {
  const auto range = detail::trace_copy("copy", to);
  if constexpr (device_elements<From> || device_elements<To>) {
    copy_async(from, to, where).wait();
  } else if (detail::check_operands(from, to)) {
    const auto reading = detail::announce_side(from, access_mode::read_only);
    const auto writing = detail::announce_side(to, access_mode::overwrite);
    if constexpr (file_elements<From> && file_elements<To>) {
      detail::copy_between_files(detail::internals::of(from), detail::internals::of(to));
    } else if constexpr (file_elements<From>) {
      detail::internals::of(from).move(0, std::as_writable_bytes(detail::as_span(to)));
    } else {
      detail::internals::of(to).move(0, std::as_bytes(detail::as_span(from)));
    }
  }
} catch (...) {
  detail::interrupt_target(to);
  throw;
}

}  // namespace seam
