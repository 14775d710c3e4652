#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include <seam/scratchpad/detail/tile_bytes.hpp>
#include <seam/shape/strided_view.hpp>
#include <seam/shape/tiling.hpp>
#include <seam/transfer/box_source.hpp>
#include <seam/transfer/converted_view.hpp>
#include <seam/transfer/detail/array_sources.hpp>

namespace seam {

namespace detail {

/// What tiles can be pulled from: a span, a `strided_view` or a `converted_view`, or a named
/// container, `buffer` or `box_source`.
template <class S>
concept tile_source =
    (is_strided_view<std::remove_cvref_t<S>> || is_converted_view<std::remove_cvref_t<S>> ||
     (host_range<S> && std::ranges::enable_borrowed_range<std::remove_cvref_t<S>>) ||
     (std::is_lvalue_reference_v<S> && (host_range<S> || box_source<std::remove_reference_t<S>> ||
                                        is_buffer<std::remove_cvref_t<S>>)));

template <std::size_t Rank>
std::integral_constant<std::size_t, Rank> rank_of(const coordinates<Rank>&);

/// The rank of a source that has `extents()`, and otherwise 0.
template <class S>
constexpr std::size_t source_rank() noexcept {
  if constexpr (requires(S& source) { rank_of(source.extents()); }) {
    return decltype(rank_of(std::declval<S&>().extents()))::value;
  } else {
    return 0;
  }
}

}  // namespace detail

/// An array and how it is cut into tiles. It refers to the array, which must outlive its use.
template <class T, std::size_t Rank>
class tiled_array {
  static_assert(std::is_trivially_copyable_v<T>,
                "seam: tiles move as bytes, so their elements must be trivially copyable");

 public:
  using element_type = T;  ///< `const` if tiles cannot be pushed to it.

  /// Under `boundary::constant`, the halo holds zero bytes beyond the array.
  /// @throws std::invalid_argument if `source` does not have the tiling's size or extents, or on
  /// overflow.
  template <detail::tile_source Source>
  tiled_array(Source&& source, const tiling<Rank>& tiles) : tiles_{tiles} {
    (void)detail::checked_product(tiles.slot_size(), sizeof(T));
    using found = detail::source_element_t<Source>;
    constexpr bool same_element = std::is_same_v<const T, const found>;
    static_assert(
        same_element,
        "seam: the source has another element type; name that one, or pass converted<T>(source)");
    static_assert(!same_element || std::is_const_v<T> || !std::is_const_v<found>,
                  "seam: this source cannot be written; it is const, a box_source without "
                  "write(box, first), or a chunk store without write_chunk(index, span<const T>)");
    check_extents(source);
    if constexpr (!std::is_same_v<T, found> && !std::is_same_v<T, const found>) {
      // It was refused above, and anything here would only add errors.
    } else if constexpr (detail::source_rank<Source>() != 0 &&
                         detail::source_rank<Source>() != Rank) {
      static_assert(
          detail::source_rank<Source>() == Rank,
          "seam: the source and its tiling differ in rank; give the tiling the source's extents()");
    } else if constexpr (detail::is_strided_view<std::remove_cvref_t<Source>>) {
      if (const auto strides = detail::row_major_strides(source)) {
        stored_.bytes = strides_ = *strides;
        access_ = detail::side_of_view(source);
      } else {
        set_transforming(detail::dense_side_of_view(source), source.size(), 0);
      }
    } else if constexpr (detail::is_converted_view<std::remove_cvref_t<Source>>) {
      set_transforming(detail::internals::of(source).side, source.size(),
                       stored_element_bytes(source));
    } else if constexpr (host_range<Source>) {
      stored_.bytes = strides_ = dense_strides(std::size(source));
      access_ =
          detail::side_of_view(strided_view<T, Rank>{detail::as_span(source), tiles.extents()});
    } else {
      stored_.bytes = strides_ = dense_strides(source.size());
      access_ = detail::side_of_source(source);
    }
  }

  /// Under `boundary::constant`, the halo holds `constant` beyond the array.
  /// @throws std::invalid_argument if `source` does not have the tiling's size, or on overflow.
  template <detail::tile_source Source>
  tiled_array(Source&& source, const tiling<Rank>& tiles, const std::type_identity_t<T>& constant)
      : tiled_array{std::forward<Source>(source), tiles} {
    std::memcpy(constant_.data(), &constant, sizeof(T));
  }

  /// How it is cut.
  [[nodiscard]] const tiling<Rank>& tiles() const noexcept { return tiles_; }

 private:
  friend detail::internals;

  /// The same array under another tiling of the same extents.
  tiled_array(const tiled_array& other, const tiling<Rank>& tiles,
              std::true_type /*retiled*/) noexcept
      : tiled_array{other} {
    tiles_ = tiles;
  }

  struct parts {
    const detail::host_side& access;
    const coordinates<Rank>& side_strides;  // In the offsets that `access` takes.
    const detail::stored_strides<Rank>& strides;
    const std::byte* constant;
  };

  [[nodiscard]] parts internal() const noexcept {
    return {access_, strides_, stored_, constant_.data()};
  }

  template <class Source>
  void check_extents([[maybe_unused]] Source& source) const {
    if constexpr (detail::source_rank<Source>() == Rank) {
      if (source.extents() != tiles_.extents()) refuse_extents(detail::to_string(source.extents()));
    } else if constexpr (requires { extents_of_view(source); }) {
      const detail::known_extents& known = extents_of_view(source);
      if (!known.allow(tiles_.extents())) refuse_extents(known.text());
    }
  }

  [[noreturn]] void refuse_extents(const std::string& of_source) const {
    throw std::invalid_argument{"the source's extents are " + of_source + " but the tiling's are " +
                                detail::to_string(tiles_.extents()) + "; make them agree"};
  }

  /// `stored` is the size of an element where it is stored, or 0 if they lie scattered.
  void set_transforming(const detail::host_side& side, std::size_t size, std::size_t stored) {
    strides_ = dense_strides(size);
    access_ = side;
    stored_ = {
        detail::pitched_strides(tiles_.extents(), stored, tiles_.extents()[Rank - 1] * stored),
        stored == 0 ? side.object : nullptr};
  }

  [[nodiscard]] coordinates<Rank> dense_strides(std::size_t size) const {
    const std::size_t needed = detail::volume(tiles_.extents());
    if (size != needed) {
      throw std::invalid_argument{"the source has " + std::to_string(size) +
                                  " elements but the tiling describes " + std::to_string(needed) +
                                  "; make them agree, or pass padded rows as a strided_view"};
    }
    (void)detail::checked_product(size, sizeof(T));
    return detail::pitched_strides(tiles_.extents(), sizeof(T),
                                   tiles_.extents()[Rank - 1] * sizeof(T));
  }

  tiling<Rank> tiles_;
  detail::host_side access_;
  coordinates<Rank> strides_;
  detail::stored_strides<Rank> stored_;
  std::array<std::byte, sizeof(T)> constant_{};
};

/// Deduces the element from the source.
template <class Source, std::size_t Rank, class... Constant>
tiled_array(Source&&, const tiling<Rank>&, const Constant&...)
    -> tiled_array<detail::source_element_t<Source>, Rank>;

}  // namespace seam
