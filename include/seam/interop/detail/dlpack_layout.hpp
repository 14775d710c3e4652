#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <seam/shape/size.hpp>

// The arithmetic of DLPack's shapes and strides, which count elements.
namespace seam::detail {

using dlpack_axes = std::span<const std::int64_t>;

/// Such as "[2, 3]".
inline std::string text_of_axes(dlpack_axes values) {
  std::string text;
  for (const std::int64_t value : values)
    text += (text.empty() ? "" : ", ") + std::to_string(value);
  return '[' + text + ']';
}

inline bool has_no_elements(dlpack_axes shape) noexcept {
  for (const std::int64_t extent : shape) {
    if (extent == 0) return true;
  }
  return false;
}

/// The strides of a dense row-major array.
/// @throws std::invalid_argument if an extent is negative, or the array is too large to address.
inline std::vector<std::int64_t> row_major_strides(dlpack_axes shape, std::size_t element_bytes) {
  const auto most = static_cast<std::int64_t>(max_bytes / element_bytes);
  std::vector<std::int64_t> strides(shape.size());
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- != 0;) {
    if (shape[axis] < 0 || shape[axis] > most / stride) {
      throw std::invalid_argument{"the shape " + text_of_axes(shape) +
                                  " has a negative extent, or more than PTRDIFF_MAX bytes; check "
                                  "how it was computed"};
    }
    strides[axis] = stride;
    if (shape[axis] != 0) stride *= shape[axis];
  }
  return strides;
}

/// Whether a tensor that has elements, and no negative stride, lies within `room` of them.
inline bool fits_within(dlpack_axes shape, dlpack_axes strides, std::size_t room) noexcept {
  if (room == 0) return false;
  std::size_t left = room - 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto steps = static_cast<std::size_t>(shape[axis] - 1);
    const auto stride = static_cast<std::size_t>(strides[axis]);
    if (steps != 0 && stride > left / steps) return false;
    left -= steps * stride;
  }
  return true;
}

}  // namespace seam::detail
