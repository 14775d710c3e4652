#pragma once

#include <array>
#include <cstddef>
#include <string>

#include <seam/shape/coordinates.hpp>
#include <seam/shape/size.hpp>

// Strides of either sign. They are kept as `std::size_t`, in which a negative one wraps round.
namespace seam::detail {

/// The strides that `strided_view::with_strides` takes.
template <std::size_t Rank>
struct stride_list {
  template <integer... I>
    requires(sizeof...(I) == Rank)
  constexpr stride_list(I... strides) : values{static_cast<std::size_t>(strides)...} {}

  constexpr stride_list(const coordinates<Rank>& strides) noexcept : values{strides} {}

  template <integer I>
  constexpr stride_list(const std::array<I, Rank>& strides) noexcept {
    for (std::size_t d = 0; d < Rank; ++d) values[d] = static_cast<std::size_t>(strides[d]);
  }

  coordinates<Rank> values;
};

constexpr std::size_t magnitude(std::size_t stride) noexcept {
  return stride <= max_bytes ? stride : 0 - stride;
}

/// As "{-12, 4}".
template <std::size_t Rank>
std::string strides_text(const coordinates<Rank>& strides) {
  std::string text;
  for (std::size_t d = 0; d < Rank; ++d) {
    text += (d == 0 ? "{" : ", ") + std::to_string(static_cast<std::ptrdiff_t>(strides[d]));
  }
  return text + '}';
}

/// False if each stride steps over all that the axes with shorter strides span. The array is not
/// empty.
template <std::size_t Rank>
constexpr bool may_overlap(const coordinates<Rank>& extents, const coordinates<Rank>& strides,
                           std::size_t element) noexcept {
  for (std::size_t d = 0; d < Rank; ++d) {
    std::size_t spanned = element;
    for (std::size_t other = 0; other < Rank; ++other) {
      if (other == d || magnitude(strides[other]) > magnitude(strides[d])) continue;
      spanned += (extents[other] - 1) * magnitude(strides[other]);
    }
    if (extents[d] > 1 && magnitude(strides[d]) < spanned) return true;
  }
  return false;
}

}  // namespace seam::detail
