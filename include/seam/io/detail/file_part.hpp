#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include <seam/io/detail/file_bytes.hpp>
#include <seam/io/detail/open_file.hpp>
#include <seam/shape/detail/box_shape.hpp>
#include <seam/shape/size.hpp>
#include <seam/shape/strided_box.hpp>

// Moves the rows of boxes and tiles between a file and memory.
namespace seam::detail {

/// Some elements of an array in a file.
struct file_part {
  std::shared_ptr<open_file> file;
  std::uint64_t offset;
  box_shape shape;

  /// From its first byte to its last.
  [[nodiscard]] array_bytes extent() const noexcept {
    return file_bytes(file->facts(), offset + shape.begin(), offset + shape.end());
  }

  /// Reads or writes the packed elements from their byte `first`. It writes if `memory` is const.
  template <class Byte>
  void move(std::size_t first, std::span<Byte> memory) const {
    if constexpr (std::is_const_v<Byte>) file->prepare_to_write(offset + shape.begin());
    shape.for_each_run(first, memory.size(), [&](std::size_t at, std::size_t count) {
      if constexpr (std::is_const_v<Byte>) {
        file->write(offset + at, memory.first(count));
      } else {
        file->read(offset + at, memory.first(count));
      }
      memory = memory.subspan(count);
    });
  }
};

/// One copy to a file. If it ends before all its bytes are written, as when its source fails, that
/// counts as a failed write.
class file_write {
 public:
  explicit file_write(file_part target) noexcept
      : target_{std::move(target)}, left_{target_.shape.bytes()} {
    progress().pending_bytes += left_;
  }

  file_write(const file_write&) = delete;
  file_write& operator=(const file_write&) = delete;

  ~file_write() {
    if (left_ != 0) progress().write_failed = true;
    progress().pending_bytes -= left_;
  }

  /// As `file_part::move`. Several threads may call it at once.
  void move(std::size_t first, std::span<const std::byte> memory) const {
    target_.move(first, memory);
    left_ -= memory.size();
    progress().pending_bytes -= memory.size();
  }

  /// The copy could not be started. The caller is told, and may try again.
  void withdraw() const noexcept { progress().pending_bytes -= left_.exchange(0); }

 private:
  [[nodiscard]] file_progress& progress() const noexcept { return target_.file->progress(); }

  file_part target_;
  mutable std::atomic<std::size_t> left_;
};

/// The two have one size, which is not 0.
inline void copy_between_files(const file_part& from, const file_part& to) {
  refuse_other_shape(from.shape, to.shape);
  const file_facts& source = from.file->facts();
  const file_facts& target = to.file->facts();
  if (source.device == target.device && source.inode == target.inode &&
      from.shape.overlaps(from.offset, to.shape, to.offset)) {
    throw std::invalid_argument{"seam::copy was given two ranges of '" + to.file->path() +
                                "' that overlap; copy through a buffer"};
  }
  const std::size_t bytes = to.shape.bytes();
  const std::size_t step = std::min(bytes, std::size_t{1} << 20U);
  const std::unique_ptr<std::byte[]> bounce{new std::byte[step]};
  const file_write write{to};
  for (std::size_t at = 0; at < bytes; at += step) {
    const std::span piece{bounce.get(), std::min(bytes - at, step)};
    from.move(at, piece);
    write.move(at, piece);
  }
}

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
