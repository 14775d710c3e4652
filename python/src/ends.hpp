#pragma once

#include <cstddef>
#include <optional>

#include <seam/cuda/cuda_device.hpp>
#include <seam/memory/buffer.hpp>
#include <seam/transfer/copy.hpp>

#include "array.hpp"

// An array's type and rank are known only at run time. So it becomes one of the two ends that seam
// itself reduces every operand to, and the transfer path is compiled once for all arrays.
namespace seam::python {

using gpu_buffer = buffer<std::byte, cuda_device>;
using gpu_part = detail::device_part<detail::driver_of<cuda_device>>;
using detail::host_part;

/// The most axes that an end may have.
inline constexpr std::size_t most_axes = detail::max_rank - 1;

/// An array, or the rows of it that some indices name along its first axis.
struct selection {
  array whole;
  std::optional<integers> rows{};

  [[nodiscard]] integers shape() const;
};

/// A `host_part` or a `gpu_part` as a `copy_end` of bytes.
template <class Part>
struct byte_end {
  using element_type = std::byte;
  static constexpr bool is_derived_end = true;
  static constexpr bool is_on_device = detail::is_on_device<Part>;

  [[nodiscard]] std::size_t size() const noexcept { return part.shape.bytes(); }
  [[nodiscard]] const Part& internal() const noexcept { return part; }

  Part part;
};

// For the rest, a selection is not empty, and has at most `most_axes`.

/// The elements of a selection on the host.
host_part host_end(const selection& elements);

/// Some rows of a dense end that has `count` of them.
host_part rows_of(host_part dense, std::int64_t count, const integers& rows);

/// A buffer over the footprint of an array on a GPU. It follows the work on the array's stream.
gpu_buffer wrap_footprint(const array& whole);

/// The elements of a selection in that buffer. It has indices, or else it is row-major.
gpu_part gpu_end(const selection& elements, gpu_buffer& footprint);

}  // namespace seam::python
