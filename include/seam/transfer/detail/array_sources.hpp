#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <type_traits>

#include <seam/memory/buffer.hpp>
#include <seam/memory/lend.hpp>
#include <seam/shape/strided_view.hpp>
#include <seam/transfer/box_source.hpp>
#include <seam/transfer/converted_view.hpp>
#include <seam/transfer/detail/host_side.hpp>
#include <seam/transfer/detail/reordering_side.hpp>

// How each kind of source becomes a `host_side`.
namespace seam::detail {

template <class S>
inline constexpr bool is_strided_view = false;
template <class T, std::size_t Rank>
inline constexpr bool is_strided_view<strided_view<T, Rank>> = true;

template <class S>
concept box_sink = requires(S& source, const strided_box& box, const std::byte* first) {
  source.write(box, first);
};

template <class S>
auto source_element() {
  if constexpr (host_range<S>) {
    return std::type_identity<range_element_t<S>>{};
  } else if constexpr (is_strided_view<std::remove_const_t<S>> ||
                       is_converted_view<std::remove_const_t<S>> || is_buffer<S> || box_sink<S>) {
    return std::type_identity<typename S::element_type>{};
  } else {
    return std::type_identity<const typename S::element_type>{};
  }
}

template <class S>
using source_element_t = typename decltype(source_element<std::remove_reference_t<S>>())::type;

/// Maps the elements that a box spans, and calls `use` with the box's first byte.
template <class Buffer, class A, class Use>
void map_box(Buffer& source, A /*access*/, const strided_box& box, Use&& use) {
  constexpr std::size_t element = sizeof(typename Buffer::value_type);
  const std::size_t end = box.array_offset + (box.rows - 1) * box.array_pitch + box.row_bytes;
  const std::size_t first = box.array_offset / element;
  const auto part = internals::of(source).template part<typename Buffer::value_type>(
      first, round_up(end, element) / element - first);
  auto host = begin_map(*part.target, part.change(A::mode, {}), true, claim_kind::source);
  use(host->address + box.array_offset % element);
  host->claim.end();
}

template <class S>
void read_box(void* object, const strided_box& box, std::byte* first) {
  S& source = *static_cast<S*>(object);
  if constexpr (box_source<S>) {
    source.read(box, first);
  } else {
    map_box(source, read_only, box, [&](const std::byte* from) {
      copy_rows(first, box.slot_pitch, from, box.array_pitch, box, plain_copy{});
    });
  }
}

template <class S>
void write_box(void* object, const strided_box& box, const std::byte* first) {
  S& source = *static_cast<S*>(object);
  if constexpr (box_source<S>) {
    source.write(box, first);
  } else {
    const auto store = [&](std::byte* to) {
      copy_rows(to, box.array_pitch, first, box.slot_pitch, box, plain_copy{});
    };
    constexpr std::size_t element = sizeof(typename S::value_type);
    if (box.rows == 1 && box.array_offset % element == 0 && box.row_bytes % element == 0) {
      map_box(source, overwrite, box, store);
    } else {
      map_box(source, read_write, box, store);
    }
  }
}

// The casts drop `const` only to share one type: nothing that is const is ever pushed to.

/// The memory of a view that has `row_major_strides`.
template <class T, std::size_t Rank>
host_side side_of_view(const strided_view<T, Rank>& view) {
  auto* first = const_cast<std::remove_const_t<T>*>(view.data_handle());
  return {reinterpret_cast<std::byte*>(first), view.footprint()};
}

/// The view's strides if it is a row-major array, padded or not, which boxes can describe.
template <class T, std::size_t Rank>
std::optional<coordinates<Rank>> row_major_strides(const strided_view<T, Rank>& view) {
  coordinates<Rank> strides = view.byte_strides();
  for (std::size_t d = Rank, least = sizeof(T); d-- > 0; least = view.extent(d) * strides[d]) {
    const bool fits =
        d == Rank - 1 ? strides[d] == least : view.byte_stride(d) > 0 && strides[d] >= least;
    if (fits) continue;
    if (view.extent(d) > 1 && view.size() != 0) return std::nullopt;
    strides[d] = least;  // No step is ever taken along this axis.
  }
  return strides;
}

/// Any view as an end of a copy.
template <class T, std::size_t Rank>
host_part part_of_view(const strided_view<T, Rank>& view) {
  if (const auto strides = row_major_strides(view))
    return {side_of_view(view), {view.extents(), *strides}};
  return {reordering_side::of(view), {view.size(), sizeof(T)}};
}

/// Any view as a side whose offsets are those of its packed row-major elements.
template <class T, std::size_t Rank>
host_side dense_side_of_view(const strided_view<T, Rank>& view) {
  const bool dense = row_major_strides(view) && view.footprint() == view.size() * sizeof(T);
  return dense ? side_of_view(view) : reordering_side::of(view);
}

/// A `file_array`. Its handles are cheap to copy, and name the same bytes.
template <class S>
concept file_source = requires(const S& source) {
  { source.bytes_in_file() } -> std::same_as<array_bytes>;
  source.note_failure(true);
};

template <class S>
concept self_contained_source = S::self_contained;

/// A `box_source`, or a buffer as the source of tiles.
template <class S>
host_side side_of_source(S& source) noexcept {
  host_side made{.object = const_cast<std::remove_const_t<S>*>(&source), .read = read_box<S>};
  if constexpr (!std::is_const_v<source_element_t<S>>) made.write = write_box<S>;
  if constexpr (is_buffer<std::remove_const_t<S>>) {
    made.on_device = device_array_of<std::remove_const_t<S>>();
    made.locate = [](const void* object) noexcept {
      const auto whole = internals::of(*static_cast<const S*>(object));
      return whole.target != nullptr ? bytes_in(*whole.target, {.bytes = whole.bytes})
                                     : object_bytes(object, 0, 0);
    };
  } else if constexpr (file_source<S>) {
    made.stageable = made.writes_huge_pages = true;
    made.interrupt = [](const void* object, bool spoiled) noexcept {
      static_cast<const S*>(object)->note_failure(spoiled);
    };
    made.locate = [](const void* object) noexcept {
      return static_cast<const S*>(object)->bytes_in_file();
    };
  } else {
    if constexpr (requires { source.single_threaded(); }) {
      made.single_threaded = source.single_threaded();
    }
    made.stageable = self_contained_source<S> && !made.single_threaded;
  }
  return made;
}

}  // namespace seam::detail
