#pragma once

#include <concepts>
#include <cstddef>

#include <seam/shape/strided_box.hpp>

namespace seam {

/// A dense array that the host cannot address, such as one on other machines or behind `pread`.
///
/// `size()` counts elements. `read(box, first)` copies a box of the array to the rows that start at
/// `first` and lie `box.slot_pitch` apart. An array that can be pushed to also has the reverse,
/// `write(box, first)`. Both block, may throw, and may be called from several threads at once.
/// A box is never empty and never leaves the array. With `extents()`, a source refuses tilings of
/// another shape.
/// A source whose `single_threaded()` returns true keeps `copy_async` on the calling thread.
///
/// If neither calls seam or the device's API, declare `static constexpr bool self_contained =
/// true`. A staging engine then calls them straight on its ring and from all its threads, as it
/// does for a file. A box may then begin or end inside an element.
template <class S>
concept box_source = requires(S& source, const strided_box& box, std::byte* first) {
  typename S::element_type;
  { source.size() } -> std::convertible_to<std::size_t>;
  source.read(box, first);
};

}  // namespace seam
