#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <dlpack/dlpack.h>

#include "element_types.hpp"

namespace seam::python {

/// A shape, strides, or indices along an axis.
using integers = std::vector<std::int64_t>;

inline constexpr DLDevice cpu{kDLCPU, 0};

/// Where the elements of any library's array lie. It owns nothing.
struct array {
  std::byte* data = nullptr;  ///< The element whose indices are all 0.
  DLDevice device = cpu;      ///< `kDLCPU` or `kDLCUDA`.
  const element_type* type = nullptr;
  integers shape{};
  integers strides{};  ///< In bytes, of any sign.
  /// The CUDA stream whose work comes before a copy. Without one, no work on the array is pending.
  std::optional<std::uintptr_t> stream{};

  /// A row-major array with no gaps.
  static array dense(std::byte* data, DLDevice device, const element_type& type, integers shape);

  [[nodiscard]] bool on_gpu() const noexcept { return device.device_type == kDLCUDA; }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] std::size_t bytes() const noexcept { return size() * type->bytes(); }

  /// From the lowest element in memory to the end of the highest. The array is not empty.
  [[nodiscard]] std::span<std::byte> footprint() const noexcept;
  /// Whether it is row-major, with or without gaps.
  [[nodiscard]] bool is_row_major() const noexcept;
  /// Whether it is row-major, without gaps.
  [[nodiscard]] bool is_dense() const noexcept;
  /// Whether two of its elements may share a byte, as those of a broadcast array do.
  [[nodiscard]] bool may_overlap_itself() const;
};

/// Simplifies two arrays of one shape, and keeps their elements paired. It reverses and sorts the
/// axes from `first` on so that `lead` runs forward through memory, and joins those that it can.
void align_axes(array& lead, array& other, std::size_t first);

/// As Python prints a tuple.
std::string tuple_text(std::span<const std::int64_t> values);

}  // namespace seam::python
