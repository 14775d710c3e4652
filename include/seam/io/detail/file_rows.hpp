#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <seam/io/detail/open_file.hpp>
#include <seam/shape/strided_box.hpp>

// Moves the rows of boxes and tiles between a file and memory.
namespace seam::detail {

/// Reads a box of the array that begins at byte `start`, as a `box_source` does.
inline void read_rows(const open_file& file, std::uint64_t start, const strided_box& box,
                      std::byte* first) {
  const bool adjacent = box.array_pitch == box.row_bytes;
  strided_box part = box;
  for (std::size_t row = 0; row < box.rows; row += part.rows) {
    const std::uint64_t offset = start + box.array_offset + row * box.array_pitch;
    std::byte* const into = first + row * box.slot_pitch;
    const std::size_t left = box.rows - row;
    if (left > 1 && box.array_pitch <= 2048) {
      // A system call costs more than copying a small gap.
      std::byte rows[32 << 10];
      part.rows = std::min(left, sizeof rows / box.array_pitch);
      file.read(offset, {rows, (part.rows - 1) * box.array_pitch + box.row_bytes});
      copy_rows(into, box.slot_pitch, rows, box.array_pitch, part, plain_copy{});
    } else {
      part.rows =
          file.read_some_rows(offset, {into, box.row_bytes}, adjacent ? left : 1, box.slot_pitch);
    }
  }
}

/// The reverse.
inline void write_rows(const open_file& file, std::uint64_t start, const strided_box& box,
                       const std::byte* first) {
  file.prepare_to_write(start + box.array_offset);
  for (std::size_t row = 0; row < box.rows; ++row) {
    file.write(start + box.array_offset + row * box.array_pitch,
               {first + row * box.slot_pitch, box.row_bytes});
  }
}

}  // namespace seam::detail
