#pragma once

#include <cstddef>
#include <stdexcept>
#include <utility>

#include <seam/memory/detail/internals.hpp>
#include <seam/shape/box.hpp>
#include <seam/transfer/detail/host_side.hpp>

namespace seam {

namespace detail {

/// A box of another rank reshapes the array on purpose. One of the same rank must have its extents.
template <std::size_t Rank, std::size_t BoxRank>
void check_box_extents([[maybe_unused]] const coordinates<Rank>& extents,
                       [[maybe_unused]] const box<BoxRank>& shape) {
  if constexpr (Rank == BoxRank) {
    if (shape.extents == extents) return;
    throw std::invalid_argument{"the array's extents are " + to_string(extents) +
                                " but the box's are " + to_string(shape.extents) +
                                "; give the box the array's extents()"};
  }
}

}  // namespace detail

/// A `box` of an `npy_array` or of a `chunked_array`, as an end of a copy.
template <class T>
class array_box {
 public:
  using element_type = T;  ///< `const` if the array may only be read.
  /// @cond INTERNAL
  static constexpr bool is_derived_end = true;
  static constexpr bool is_box = true;
  /// @endcond

  /// A move copies too, so that no box is ever left without its array.
  array_box(const array_box&) = default;
  /// Becomes another handle to the same box.
  array_box& operator=(const array_box&) = default;

  /// The number of elements in the box.
  [[nodiscard]] std::size_t size() const noexcept { return part_.shape.size(); }

 private:
  friend detail::internals;

  explicit array_box(detail::host_part part) noexcept : part_{std::move(part)} {}
  [[nodiscard]] const detail::host_part& internal() const noexcept { return part_; }

  detail::host_part part_;
};

}  // namespace seam
