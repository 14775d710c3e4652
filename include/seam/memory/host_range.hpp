#pragma once

#include <iterator>
#include <span>
#include <type_traits>
#include <utility>

namespace seam {

/// Contiguous elements in host memory, such as a vector, an array or a span.
template <class R>
concept host_range = requires(R& range) {
  requires std::contiguous_iterator<decltype(std::begin(range))>;
  std::data(range);
  std::size(range);
};

namespace detail {

template <host_range R>
using range_element_t = std::remove_pointer_t<decltype(std::data(std::declval<R&>()))>;

template <host_range R>
std::span<range_element_t<R>> as_span(R& range) {
  return {std::data(range), std::size(range)};
}

}  // namespace detail

}  // namespace seam
