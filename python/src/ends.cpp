#include "ends.hpp"

#include <array>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <utility>

#include <seam/interop/from_dlpack.hpp>
#include <seam/shape/strided_view.hpp>

#include "device.hpp"

namespace seam::python {
namespace {

/// The array's axes as the last of `most_axes`. Any further axis has one element.
template <std::size_t Rank>
std::pair<coordinates<Rank>, coordinates<Rank>> padded_axes(const array& whole) {
  auto extents = coordinates<Rank>::all(1);
  auto strides = coordinates<Rank>::all(whole.type->bytes());
  for (std::size_t d = 0, at = most_axes - whole.shape.size(); at < most_axes; ++d, ++at) {
    extents[at] = static_cast<std::size_t>(whole.shape[d]);
    if (extents[at] != 1) strides[at] = static_cast<std::size_t>(whole.strides[d]);
  }
  return {extents, strides};
}

template <class Element>
host_part host_end_of(const selection& elements) {
  const auto [extents, strides] = padded_axes<most_axes>(elements.whole);
  const auto view = strided_view<Element, most_axes>::with_strides(
      reinterpret_cast<Element*>(elements.whole.data), extents, strides);
  if (!elements.rows) return detail::part_of_view(view);
  return rows_of({detail::dense_side_of_view(view), {view.size(), sizeof(Element)}},
                 elements.whole.shape[0], *elements.rows);
}

/// Only const elements may overlap, and such an array is never a target.
template <std::size_t Bytes>
host_part host_end_of_size(const selection& elements) {
  using element = std::array<std::byte, Bytes>;
  return elements.whole.may_overlap_itself() ? host_end_of<const element>(elements)
                                             : host_end_of<element>(elements);
}

/// The rows as equal blocks of the footprint. A row with gaps is several blocks.
detail::box_shape blocks_of_rows(const array& whole, const integers& rows) {
  const auto element = static_cast<std::int64_t>(whole.type->bytes());
  std::size_t rank = whole.shape.size();
  std::int64_t run = element;
  while (rank > 1 && whole.strides[rank - 1] == run) run *= whole.shape[--rank];
  std::int64_t block = run;
  for (std::size_t d = 0; d < rank; ++d) block = std::gcd(block, whole.strides[d]);

  const std::span<std::byte> footprint = whole.footprint();
  integers numbers;
  numbers.reserve(rows.size());
  for (const std::int64_t row : rows) {
    numbers.push_back((whole.data - footprint.data() + row * whole.strides[0]) / block);
  }
  const auto repeat = [&](std::int64_t count, std::int64_t step) {
    if (count == 1) return;
    integers more;
    more.reserve(numbers.size() * static_cast<std::size_t>(count));
    for (const std::int64_t first : numbers) {
      for (std::int64_t i = 0; i < count; ++i) more.push_back(first + i * step);
    }
    numbers = std::move(more);
  };
  for (std::size_t d = 1; d < rank; ++d) repeat(whole.shape[d], whole.strides[d] / block);
  repeat(run / block, 1);

  const auto block_bytes = static_cast<std::size_t>(block);
  return {std::make_shared<detail::block_list>(std::span<const std::int64_t>{numbers}, block_bytes,
                                               footprint.size() / block_bytes),
          static_cast<std::size_t>(std::gcd(block, element))};
}

}  // namespace

integers selection::shape() const {
  integers extents = whole.shape;
  if (rows) extents[0] = static_cast<std::int64_t>(rows->size());
  return extents;
}

host_part host_end(const selection& elements) {
  switch (elements.whole.type->bytes()) {
    case 1:
      return host_end_of_size<1>(elements);
    case 2:
      return host_end_of_size<2>(elements);
    case 4:
      return host_end_of_size<4>(elements);
    case 8:
      return host_end_of_size<8>(elements);
    default:
      return host_end_of_size<16>(elements);
  }
}

host_part rows_of(host_part dense, std::int64_t count, const integers& rows) {
  const auto blocks = static_cast<std::size_t>(count);
  dense.shape = {
      std::make_shared<detail::block_list>(std::span{rows}, dense.shape.bytes() / blocks, blocks),
      dense.shape.element_bytes()};
  return dense;
}

// Unlike those of `buffer::wrap`, the buffers of `from_dlpack` may overlap each other.
gpu_buffer wrap_footprint(const array& whole) {
  struct flat_tensor : DLManagedTensorVersioned {
    std::int64_t extent;
  };
  const std::span<std::byte> footprint = whole.footprint();
  auto flat = std::make_unique<flat_tensor>();
  flat->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  flat->deleter = [](DLManagedTensorVersioned* self) { delete static_cast<flat_tensor*>(self); };
  flat->extent = static_cast<std::int64_t>(footprint.size());
  flat->dl_tensor = {footprint.data(), whole.device, 1, {kDLUInt, 8, 1}, &flat->extent, nullptr, 0};
  gpu_buffer made =
      from_dlpack<std::byte>(flat.get(), gpu_policy(whole.device.device_id, whole.stream));
  static_cast<void>(flat.release());  // NOLINT(bugprone-unused-return-value): the buffer has it.
  return made;
}

gpu_part gpu_end(const selection& elements, gpu_buffer& footprint) {
  gpu_part part = detail::end_of(footprint);
  if (elements.rows) {
    part.shape = blocks_of_rows(elements.whole, *elements.rows);
  } else {
    const auto [extents, strides] = padded_axes<most_axes + 1>(elements.whole);
    part.shape = {extents, strides};
  }
  return part;
}

}  // namespace seam::python
