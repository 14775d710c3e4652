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
///
/// - The size must not change while seam uses the source.
/// - A box is `rows` runs of `row_bytes`. Run `r` starts at byte `array_offset + r * array_pitch`
///   of the array, and at `first + r * slot_pitch` in memory. Ignore `slot_offset` and `constant`.
///   A run may be a part of a row of the array, or several rows.
/// - `first` is valid only during the call, and may not be aligned. Move every byte of the runs
///   before you return, and touch none between them.
/// - One pad or copy never writes bytes while it reads or writes them in another call. With
///   `inline_engine`, a pipeline makes every call on your thread.
/// - An exception comes out of the copy, the request's wait or the pipeline.
///
/// A source that is not `self_contained` may make requests of any pad and wait for them, even on an
/// engine's only thread, because a waiting thread carries out the copies that it needs. An engine
/// with threads needs `assist` for that, and seam's have it. Inside such a call, a wait that could
/// end only after the same copy throws `error`, and `wait_for` ignores its time limit.
template <class S>
concept box_source = requires(S& source, const strided_box& box, std::byte* first) {
  typename S::element_type;
  { source.size() } -> std::convertible_to<std::size_t>;
  source.read(box, first);
};

}  // namespace seam
