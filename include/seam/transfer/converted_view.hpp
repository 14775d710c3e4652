#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <utility>

#include <seam/memory/detail/internals.hpp>
#include <seam/shape/coordinates.hpp>
#include <seam/transfer/detail/host_side.hpp>

namespace seam {

namespace detail {

/// The extents of the array behind a view, whose type has no rank.
class known_extents {
 public:
  /// Of an end that has only a size.
  known_extents() = default;

  template <std::size_t Rank>
  explicit known_extents(const coordinates<Rank>& extents) noexcept : rank_{Rank} {
    for (std::size_t d = 0; d < Rank; ++d) values_[d] = extents[d];
  }

  /// Whether the array may be given these. Where either is flat, only the size matters.
  template <std::size_t Rank>
  [[nodiscard]] bool allow(const coordinates<Rank>& extents) const noexcept {
    return rank_ <= 1 || Rank == 1 || (rank_ == Rank && values_ == known_extents{extents}.values_);
  }

  /// As "{2, 3}".
  [[nodiscard]] std::string text() const {
    std::string all = "{";
    for (std::size_t d = 0; d < rank_; ++d)
      all += (d == 0 ? "" : ", ") + std::to_string(values_[d]);
    return all + '}';
  }

 private:
  std::size_t rank_ = 0;
  std::array<std::size_t, max_rank> values_{};
};

}  // namespace detail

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

  friend const detail::known_extents& extents_of_view(const converted_view& view) noexcept {
    return view.extents_;
  }
  /// @endcond

 private:
  friend detail::internals;

  converted_view(detail::host_side side, std::size_t size, std::size_t stored,
                 const detail::known_extents& extents) noexcept
      : side_{std::move(side)}, size_{size}, stored_{stored}, extents_{extents} {}

  [[nodiscard]] detail::host_part internal() const noexcept { return {side_, {size_, sizeof(T)}}; }

  detail::host_side side_;
  std::size_t size_;
  std::size_t stored_;
  detail::known_extents extents_;
};

namespace detail {

template <class S>
inline constexpr bool is_converted_view = false;
template <class T>
inline constexpr bool is_converted_view<converted_view<T>> = true;

}  // namespace detail
}  // namespace seam
