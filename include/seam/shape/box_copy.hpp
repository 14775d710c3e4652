#pragma once

#include <cstddef>

namespace seam {

/// The way that a copy takes.
enum class copy_route : unsigned char {
  device,  ///< Within one device, or one OpenCL context.
  peer,    ///< Straight from one device to another.
  /// By the CPU. Between two devices that is down to the host and up again, and `copy` blocks.
  host,
  staged,  ///< Between host and device, through pinned memory that threads fill or empty.
  direct,  ///< Between host and device, which reaches the host's memory itself.
};

/// What moves the bytes on the device's side of a route.
enum class copy_means : unsigned char {
  dma,          ///< The driver's copy commands, one for each run or rectangle.
  batched_dma,  ///< One call of the driver for many runs.
  kernel,       ///< seam's copy kernel.
  cpu,          ///< The CPU alone.
};

/// A route, and why it is taken.
struct route_info {
  copy_route route = copy_route::host;  ///< The route.
  const char* reason = "";              ///< It has static storage duration.
  copy_means means = copy_means::dma;   ///< The means.
};

/// Where one side of a `box_copy` lies, in bytes.
struct box_place {
  std::size_t offset = 0;       ///< Of the first byte.
  std::size_t row_pitch = 0;    ///< From one row to the next. Unused if there is one row.
  std::size_t plane_pitch = 0;  ///< From one plane to the next. Unused if there is one plane.
};

/// A copy of planes of rows of bytes, as a driver is given it. No extent is 0, and there are
/// several planes only if there are several rows.
struct box_copy {
  box_place to;               ///< The target.
  box_place from;             ///< The source.
  std::size_t row_bytes = 0;  ///< The width.
  std::size_t rows = 1;       ///< In each plane.
  std::size_t planes = 1;     ///< The depth.

  /// The bytes that it moves.
  [[nodiscard]] constexpr std::size_t bytes() const noexcept { return row_bytes * rows * planes; }

  /// Whether each plane pitch is a whole number of rows, as the vendors' 3-D copies need.
  [[nodiscard]] constexpr bool has_regular_planes() const noexcept {
    return planes == 1 ||
           (to.plane_pitch % to.row_pitch == 0 && from.plane_pitch % from.row_pitch == 0);
  }

  /// The same shape of copy, starting this many planes and rows further on.
  [[nodiscard]] constexpr box_copy moved(std::size_t plane, std::size_t row) const noexcept {
    box_copy result = *this;
    result.to.offset += plane * to.plane_pitch + row * to.row_pitch;
    result.from.offset += plane * from.plane_pitch + row * from.row_pitch;
    return result;
  }

  /// Calls `visit(const box_copy&)` with each plane.
  template <class Visit>
  void for_each_plane(Visit&& visit) const {
    for (std::size_t plane = 0; plane < planes; ++plane) {
      box_copy one = moved(plane, 0);
      one.planes = 1;
      visit(one);
    }
  }

  /// Calls `visit(to_offset, from_offset)` with the start of each row.
  template <class Visit>
  void for_each_row(Visit&& visit) const {
    for (std::size_t plane = 0; plane < planes; ++plane) {
      for (std::size_t row = 0; row < rows; ++row) {
        const box_copy first = moved(plane, row);
        visit(first.to.offset, first.from.offset);
      }
    }
  }
};

}  // namespace seam
