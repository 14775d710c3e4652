#pragma once

#include <cstddef>

#include <seam/shape/coordinates.hpp>

namespace seam {

/// A part of a dense row-major array, such as a face or a block. All three count elements.
template <std::size_t Rank>
struct box {
  coordinates<Rank> extents;  ///< Of the whole array.
  coordinates<Rank> origin;   ///< The part's first element.
  coordinates<Rank> part;     ///< The part's extents.
};

}  // namespace seam
