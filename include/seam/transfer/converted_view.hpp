#pragma once

#include <cstddef>
#include <utility>

#include <seam/memory/detail/internals.hpp>
#include <seam/transfer/detail/host_side.hpp>

namespace seam {

/// What `converted` returns: an end of copies, and a source of tiles, whose elements are `T`. It
/// refers to a named array as a span does. Its copies, and the pending copies and pads that were
/// given it, share whatever it owns.
template <class T>
class converted_view {
 public:
  using element_type = T;  ///< `const` if it can only be read.

  /// Another view of the same elements. A move copies too, so that no view is ever empty.
  converted_view(const converted_view&) = default;
  /// Becomes another view of the same elements.
  converted_view& operator=(const converted_view&) = default;

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// @cond INTERNAL
  static constexpr bool is_derived_end = true;

  /// The size of an element where it is stored. It is 0 unless they lie in order and without gaps.
  friend std::size_t stored_element_bytes(const converted_view& view) noexcept {
    return view.stored_;
  }
  /// @endcond

 private:
  friend detail::internals;

  converted_view(detail::host_side side, std::size_t size, std::size_t stored) noexcept
      : side_{std::move(side)}, size_{size}, stored_{stored} {}

  [[nodiscard]] detail::host_part internal() const noexcept { return {side_, {size_, sizeof(T)}}; }

  detail::host_side side_;
  std::size_t size_;
  std::size_t stored_;
};

namespace detail {

template <class S>
inline constexpr bool is_converted_view = false;
template <class T>
inline constexpr bool is_converted_view<converted_view<T>> = true;

}  // namespace detail
}  // namespace seam
