#pragma once

#include <cstddef>
#include <initializer_list>
#include <stdexcept>
#include <string>

#include <seam/memory/device_span.hpp>
#include <seam/memory/device_view.hpp>
#include <seam/memory/mapped_span.hpp>
#include <seam/shape/size.hpp>

namespace seam {
namespace detail {

// By division, since the product may overflow.
inline bool extents_fit(std::initializer_list<std::size_t> extents, std::size_t size) noexcept {
  for (const std::size_t extent : extents) {
    if (extent == 0) return true;
    size /= extent;
  }
  return size != 0;
}

template <template <class...> class Mdspan, class T, class... Shape>
auto make_mdspan(T* data, std::size_t size, const Shape&... shape) {
  const auto refuse = [size] {
    throw std::invalid_argument{"this shape needs more than the span's " + std::to_string(size) +
                                " elements; give smaller extents, or take a longer guard"};
  };
  if constexpr (sizeof...(Shape) == 0) {
    return Mdspan(data, size);
  } else if constexpr ((integer<Shape> && ...)) {
    if (!extents_fit({size_arg{shape}...}, size)) refuse();
    return Mdspan(data, static_cast<std::size_t>(shape)...);
  } else {
    const auto made = Mdspan(data, shape...);
    if (static_cast<std::size_t>(made.mapping().required_span_size()) > size) refuse();
    return made;
  }
}

}  // namespace detail

/// The elements as an `mdspan` of the library that you name and include: `std::mdspan`, Kokkos's or
/// `cuda::std::mdspan`. It is valid while the guard lasts.
///
/// `shape` is nothing for one dimension, or row-major extents, or that library's `extents` or
/// layout mapping: `to_mdspan<std::mdspan>(mapped, rows, columns)`.
/// @throws std::invalid_argument if an extent is negative or the shape needs more elements.
template <template <class...> class Mdspan, class T, class... Shape>
[[nodiscard]] auto to_mdspan(const mapped_span<T>& elements, const Shape&... shape) {
  return detail::make_mdspan<Mdspan>(elements.data(), elements.size(), shape...);
}

/// The same for a loan, with the device's address.
template <template <class...> class Mdspan, class T, pointer_backend B, class... Shape>
[[nodiscard]] auto to_mdspan(const device_span<T, B>& elements, const Shape&... shape) {
  return detail::make_mdspan<Mdspan>(elements.data(), elements.size(), shape...);
}

/// The same for a view. Call it on the host, and give the kernel the result.
template <template <class...> class Mdspan, class T, class... Shape>
[[nodiscard]] auto to_mdspan(device_view<T> elements, const Shape&... shape) {
  return detail::make_mdspan<Mdspan>(elements.data(), elements.size(), shape...);
}

/// Refused: the result would outlive the hold. Give the span a name.
template <template <class...> class Mdspan, class T, class... Shape>
void to_mdspan(const mapped_span<T>&&, const Shape&...) = delete;

/// Refused: the result would outlive the loan. Give the loan a name.
template <template <class...> class Mdspan, class T, pointer_backend B, class... Shape>
void to_mdspan(const device_span<T, B>&&, const Shape&...) = delete;

/// Refused: the result would outlive the loan. Give the loan a name.
template <template <class...> class Mdspan, class T, class Loan, class... Shape>
void to_mdspan(const detail::owning_view<device_view<T>, Loan>&&, const Shape&...) = delete;

}  // namespace seam
