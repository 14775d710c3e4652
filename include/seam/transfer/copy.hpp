#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>

#include <seam/memory/detail/claim_notices.hpp>
#include <seam/memory/lend.hpp>
#include <seam/platform/trace.hpp>
#include <seam/shape/box_copy.hpp>
#include <seam/transfer/detail/part_copy.hpp>

namespace seam {

/// Elements on the device: a `buffer`, a `device_span`, or a `slice` of either.
template <class R>
concept device_range = requires(const std::remove_cvref_t<R>& range) {
  typename std::remove_cvref_t<R>::element_type;
  requires backend<typename std::remove_cvref_t<R>::backend_type>;
  range.slice(0, 0);
};

namespace detail {

template <class R>
inline constexpr bool is_box_slice = false;

template <class T, class B>
inline constexpr bool is_box_slice<box_slice<T, B>> = true;

}  // namespace detail

/// A `device_range`, or a box of one.
template <class R>
concept device_elements = device_range<R> || detail::is_box_slice<std::remove_cvref_t<R>>;

/// The two sides of a copy: at least one is on a device.
template <class From, class To>
concept copy_operands = (device_elements<From> && (device_elements<To> || host_range<To>)) ||
                        (host_range<From> && device_elements<To>);

namespace detail {

template <class R>
auto operand_element() {
  if constexpr (device_range<R>) {
    // A buffer's constness is its elements'; that of a span or a slice is not.
    return std::type_identity<typename decltype(std::declval<R&>().slice(0, 0))::element_type>{};
  } else if constexpr (host_range<R>) {
    return std::type_identity<range_element_t<R>>{};
  } else {
    return std::type_identity<typename std::remove_cvref_t<R>::element_type>{};
  }
}

template <class R>
using operand_element_t = typename decltype(operand_element<R>())::type;

/// One side of a copy without its element type: bytes of the host, or a `device_part`.
template <class R>
auto operand_of(R& range) noexcept {
  if constexpr (device_range<R>) {
    return device_part<driver_of<typename R::backend_type>>{
        internals::of(range), {range.size(), sizeof(typename R::element_type)}};
  } else if constexpr (device_elements<R>) {
    return internals::of(range);
  } else if constexpr (std::is_const_v<range_element_t<R>>) {
    return std::as_bytes(as_span(range));
  } else {
    return std::as_writable_bytes(as_span(range));
  }
}

/// The same as `operand_of`, but a range that is known to have no gaps is a `region`.
template <class R>
auto bytes_of_operand(R& range) noexcept {
  if constexpr (device_range<R>) {
    return region<driver_of<typename R::backend_type>>(internals::of(range));
  } else {
    return operand_of(range);
  }
}

/// The bytes of one side of a copy, as the pads that watch them name them.
template <class R>
array_bytes watched_bytes(R& range) {
  if constexpr (device_elements<R>) {
    const auto part = operand_of(range).span();
    return bytes_in(*part.target, {.offset = part.offset, .bytes = part.bytes});
  } else {
    return host_bytes(std::as_bytes(as_span(range)));
  }
}

/// Announces a copy's use of host memory while the result lives. A device's side has a claim, which
/// does that for it.
template <class From, class To>
auto announce_host_side([[maybe_unused]] From& from, [[maybe_unused]] To& to) {
  if constexpr (!device_elements<From>) {
    return announced_access{watched_bytes(from), access_mode::read_only};
  } else if constexpr (!device_elements<To>) {
    return announced_access{watched_bytes(to), access_mode::overwrite};
  } else {
    return nullptr;
  }
}

/// A range with the bytes of a copy's target. A buffer's size is an atomic load, which no compiler
/// removes, so it is read only when tracing.
template <class To>
trace_range trace_copy(const char* name, To& to) noexcept {
  return {name, tracing ? std::size(to) * sizeof(operand_element_t<To>) : 0};
}

/// Whether there is anything to copy.
template <class From, class To>
bool check_operands(From& from, To& to) {
  using source_type = operand_element_t<From>;
  using target_type = operand_element_t<To>;
  static_assert(!std::is_const_v<target_type>, "seam: cannot copy into const or read_only data");
  static_assert(std::is_same_v<const source_type, const target_type>,
                "seam: both sides of a copy must have the same element type");
  if (std::size(from) != std::size(to)) {
    throw std::invalid_argument{"seam::copy cannot copy " + std::to_string(std::size(from)) +
                                " elements into " + std::to_string(std::size(to)) +
                                "; take a slice or a subspan of the longer side"};
  }
  return std::size(to) != 0;
}

}  // namespace detail

/// Copies between a host range and a device range, or between two device ranges, which may be of
/// different policies. Either device range may be a box, whose elements go in row-major order. The
/// copy follows the work already enqueued on those elements, and later work follows it. A host
/// range is free again, or filled, on return.
/// @throws std::invalid_argument if the sizes or two boxes' shapes differ, or the ranges overlap.
/// @throws coherence_error if a buffer is held by a guard that conflicts; copy through the loan.
/// @throws error
template <class From, class To>
  requires copy_operands<From, To>
void copy(From&& from, To&& to, source_site where = source_site::here()) {
  if (!detail::check_operands(from, to)) return;
  const auto range = detail::trace_copy("copy", to);
  [[maybe_unused]] const auto host_side = detail::announce_host_side(from, to);
  if constexpr (std::is_const_v<detail::operand_element_t<To>>) {
    return;  // The assertion has failed, and further errors would only hide it.
  } else if constexpr (detail::is_box_slice<std::remove_cvref_t<From>> ||
                       detail::is_box_slice<std::remove_cvref_t<To>>) {
    detail::copy_part(detail::operand_of(from), detail::operand_of(to), where);
  } else {
    detail::copy_bytes(detail::bytes_of_operand(from), detail::bytes_of_operand(to), where);
  }
}

/// The route that a copy between two device ranges takes, and why.
/// @throws error if the driver fails when asked.
template <device_elements From, device_elements To>
[[nodiscard]] route_info route_of(const From& from, const To& to) {
  if (from.size() == 0 || to.size() == 0) return {copy_route::device, "there is nothing to copy"};
  return detail::route_between(detail::operand_of(from).range, detail::operand_of(to).range);
}

/// Sets every element to `value`, in the order of the policy's queue.
/// @throws coherence_error if a buffer is held by a guard that conflicts; fill through the loan.
/// @throws error
template <device_elements To>
void fill(To&& to, const detail::operand_element_t<To>& value,
          source_site where = source_site::here()) {
  static_assert(!std::is_const_v<detail::operand_element_t<To>>,
                "seam: cannot fill const or read_only data");
  if (to.size() == 0) return;
  const auto range = detail::trace_copy("fill", to);
  const auto pattern = std::as_bytes(std::span{std::addressof(value), 1});
  if constexpr (device_range<To>) {
    detail::fill_bytes(detail::bytes_of_operand(to), pattern, where);
  } else {
    detail::fill_part(detail::operand_of(to), pattern, where);
  }
}

}  // namespace seam
