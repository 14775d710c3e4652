#pragma once

#include <algorithm>
#include <cstddef>

#include <seam/runtime/stream_api.hpp>
#include <seam/shape/box_copy.hpp>
#include <seam/shape/size.hpp>
#include <seam/shape/strided_box.hpp>

namespace seam::detail {

/// Enqueues a box in as few of the runtime's calls as its pitches allow. Needs a scope.
template <stream_api Api>
void enqueue_box(std::byte* to, const std::byte* from, const box_copy& box,
                 typename Api::stream queue) {
  if (box.rows == 1 || std::max(box.to.row_pitch, box.from.row_pitch) > largest_pitch) {
    return box.for_each_row([&](std::size_t target, std::size_t source) {
      Api::copy(to + target, from + source, box.row_bytes, queue);
    });
  }
  if constexpr (requires { Api::copy_3d(to, from, box, queue); }) {
    if (box.planes != 1 && box.has_regular_planes()) return Api::copy_3d(to, from, box, queue);
  }
  box.for_each_plane([&](const box_copy& plane) {
    Api::copy_2d(to + plane.to.offset, plane.to.row_pitch, from + plane.from.offset,
                 plane.from.row_pitch, plane.row_bytes, plane.rows, queue);
  });
}

/// Calls `visit(const box_copy&)` with pieces of at most `most` bytes that cover `box`.
template <class Visit>
void for_each_piece(const box_copy& box, std::size_t most, Visit visit) {
  const std::size_t bytes = std::min(box.row_bytes, most);
  const std::size_t rows = std::min(box.rows, most / bytes);
  const std::size_t planes = rows == box.rows && rows != 1 ? most / (bytes * rows) : 1;
  for (std::size_t plane = 0; plane < box.planes; plane += planes) {
    for (std::size_t row = 0; row < box.rows; row += rows) {
      for (std::size_t at = 0; at < box.row_bytes; at += bytes) {
        box_copy piece = box.moved(plane, row);
        piece.to.offset += at;
        piece.from.offset += at;
        piece.row_bytes = std::min(box.row_bytes - at, bytes);
        piece.rows = std::min(box.rows - row, rows);
        piece.planes = std::min(box.planes - plane, planes);
        visit(piece);
      }
    }
  }
}

}  // namespace seam::detail
