#pragma once

#include <bit>
#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <type_traits>
#include <utility>

#include <seam/transfer/converted_view.hpp>
#include <seam/transfer/copy.hpp>
#include <seam/transfer/detail/converting_side.hpp>
#include <seam/transfer/detail/staging_ring.hpp>

namespace seam {
namespace detail {

template <class End>
concept host_end_of_copy = std::is_same_v<decltype(end_of(std::declval<End&>())), host_part>;

template <class Function, class From, class To>
concept converts_with =
    std::is_invocable_v<const Function&, const From&> &&
    converts<To, std::remove_cvref_t<std::invoke_result_t<const Function&, const From&>>>;

/// Whether `To` can be written to elements of `From`. An engine cuts a copy at multiples of a page,
/// and a part of an element cannot be converted back.
template <class To, class From>
concept converts_back = !std::is_const_v<From> && converts<From, To> &&
                        std::has_single_bit(sizeof(To)) && sizeof(To) <= ring_entry::alignment;

/// `Element` is const if the view is only read.
template <class Element, class End, class Function>
converted_view<Element> make_converted(End&& end, Function function) {
  using to = std::remove_const_t<Element>;
  using from = std::remove_const_t<operand_element_t<End>>;
  static_assert(host_end_of_copy<End>,
                "seam: converted works on the host; convert the host's end of the copy");
  static_assert(std::is_trivially_copyable_v<to> && std::is_trivially_copyable_v<from>,
                "seam: a copy moves bytes, so its elements must be trivially copyable");
  constexpr bool plain = std::is_same_v<Function, std::identity>;
  static_assert(!plain || converts<to, from>,
                "seam: these elements have no safe conversion; give converted a function");
  static_assert(plain || converts_with<Function, from, to>,
                "seam: converted needs a const function from the end's element to the new one");
  host_side side;
  std::size_t stored = 0;
  const std::size_t size = std::size(end);
  known_extents extents;
  if constexpr (requires { extents_of_view(end); }) {
    extents = extents_of_view(end);
  } else if constexpr (requires { known_extents{end.extents()}; }) {
    extents = known_extents{end.extents()};
  }
  if constexpr (host_end_of_copy<End> && converts_with<Function, from, to>) {
    (void)bytes_of<to>(size);
    auto owned = std::make_shared<const Function>(std::move(function));
    const auto how = conversion::of<to, from, !std::is_const_v<Element>>(*owned);
    if constexpr (is_converted_view<std::remove_cvref_t<End>>) stored = stored_element_bytes(end);
    host_part inner = lasting_end_of(std::forward<End>(end));
    if (size == 0) inner.shape = {0, sizeof(from)};
    if (inner.shape.dense() && !inner.side.transforms) stored = sizeof(from);
    side = converting_side::of(inner, how, std::move(owned));
  }
  return internals::make<converted_view<Element>>(std::move(side), size, stored, extents);
}

}  // namespace detail

/// An end on the host, with `To` as its element. The copy or the pull that reads it converts each
/// element on the way, and one that writes it converts back.
///
/// To an integer, a value is truncated toward zero and saturates, and NaN gives 0. To a floating
/// type it is rounded to nearest, and overflows to infinity. To `bool`, all but zero is true.
///
/// A temporary that owns its elements is moved into the view, and a file gets another handle there.
/// The view is only read if `end` or `To` is const, if there is no conversion back, or if the size
/// of `To` is not a power of two.
///
/// `end` is a range, a `strided_view`, a file or a box of one, a `box_source`, or a view of those.
/// A buffer or a loan does not compile, so convert the other end. A view of elements larger than
/// 4,096 bytes is only read too. If `end` has `extents()`, a tiling of the view must have the same,
/// unless one of the two is flat. Converting in place is refused, as any overlap is.
///
/// A class such as `__half` or `std::complex` is made by a constructor that takes the value without
/// narrowing, if need be as a `double` or a `float`. It becomes a number through its conversion to
/// a floating type, so it saturates too. Enumerations, aggregates and all else need a function.
/// `-ffast-math` leaves the results for NaN and infinity open.
/// @throws std::bad_array_new_length if the converted array would have too many bytes.
template <class To, copy_end End>
[[nodiscard]] auto converted(End&& end) {
  constexpr bool writes = detail::converts_back<To, detail::operand_element_t<End>>;
  return detail::make_converted<std::conditional_t<writes, To, const To>>(std::forward<End>(end),
                                                                          std::identity{});
}

/// The same, but only read, and each element passes through `function` first. The view has its own
/// copy of that, which several threads may call at once. It must call neither seam nor the device's
/// API. If it throws, the copy fails.
///
/// The function may be called more than once for an element, and its result is converted by the
/// rules above. Declare it `noexcept` if you can: a loan behind an upload then need not wait on the
/// host, provided that `end` is a range or a row-major view.
template <class To, copy_end End, class Function>
[[nodiscard]] converted_view<const To> converted(End&& end, Function function) {
  return detail::make_converted<const To>(std::forward<End>(end), std::move(function));
}

}  // namespace seam
