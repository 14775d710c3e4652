#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>
#include <variant>

#include <seam/seam.hpp>

namespace seam::test::transfers {

/// Stands for any end that seam turns into a `Part`. There are only three of those, so a test can
/// pair every two ends without compiling `copy` for every two types.
template <class T, class Part>
struct erased_end {
  using element_type = T;
  static constexpr bool is_derived_end = true;
  static constexpr bool is_on_device = detail::is_on_device<Part>;

  [[nodiscard]] std::size_t size() const { return elements; }
  [[nodiscard]] const Part& internal() const noexcept { return part; }

  Part part;
  std::size_t elements;
};

template <class T, backend B>
using erased_device_end = erased_end<T, detail::device_part<detail::driver_of<B>>>;

/// An end on the host, in a buffer of `B`, or in a buffer of `seam::host`.
template <class T, backend B>
using any_end =
    std::conditional_t<std::is_same_v<B, host>,
                       std::variant<erased_end<T, detail::host_part>, erased_device_end<T, host>>,
                       std::variant<erased_end<T, detail::host_part>, erased_device_end<T, host>,
                                    erased_device_end<T, B>>>;

/// It takes the end in the way that `copy_async` does.
template <class T, copy_end End>
auto erased(End&& end) {
  const std::size_t size = std::size(end);
  auto part = detail::lasting_end_of(std::forward<End>(end));
  return erased_end<T, decltype(part)>{std::move(part), size};
}

}  // namespace seam::test::transfers
