#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include <seam/shape/strided_box.hpp>
#include <seam/transfer/detail/conversion.hpp>
#include <seam/transfer/detail/host_side.hpp>
#include <seam/transfer/detail/open_ends.hpp>
#include <seam/transfer/detail/piece_copy.hpp>

namespace seam::detail {

/// Presents the elements of an end on the host as a dense array of another type.
class converting_side {
 public:
  /// `function` owns the one that `how` refers to.
  static host_side of(const host_part& inner, const conversion& how,
                      std::shared_ptr<const void> function) {
    const auto self = std::make_shared<converting_side>(inner, how, std::move(function));
    host_side made{.object = self.get(), .read = read, .interrupt = interrupt, .locate = locate};
    if (how.write != nullptr) made.write = write;
    made.stageable = inner.side.host != nullptr || inner.side.stageable;
    made.single_threaded = inner.side.single_threaded;
    made.only_memory = inner.side.in_memory();
    // Any other inner end needs a buffer, and allocating that may fail.
    made.never_throws = how.never_throws && inner.side.host != nullptr;
    made.transforms = true;
    made.chunks = inner.side.chunks;
    made.container = inner.side.container;
    made.keeper = self;
    return made;
  }

  converting_side(host_part inner, const conversion& how,
                  std::shared_ptr<const void> function) noexcept
      : function_{std::move(function)}, inner_{std::move(inner)}, how_{how} {}

 private:
  /// Elements of the dense array, and their place in the caller's memory.
  struct element_rows {
    std::size_t first = 0;
    std::size_t length = 0;
    std::size_t rows = 1;
    std::size_t pitch = 0;       // In elements.
    std::size_t slot_pitch = 0;  // In bytes.
  };

  /// The most that a thread holds of an inner end without an address.
  static constexpr std::size_t buffer_bytes = std::size_t{256} << 10U;
  /// A smaller box is likely to be read next, and should stay cached.
  static constexpr std::size_t smallest_streamed_box = std::size_t{64} << 10U;
  /// The same for an inner array that is written.
  static constexpr std::size_t smallest_streamed_array = std::size_t{8} << 20U;

  static const converting_side& self_of(const void* object) noexcept {
    return *static_cast<const converting_side*>(object);
  }

  static array_bytes locate(const void* object) noexcept {
    return bytes_of_end(self_of(object).inner_);
  }

  static void interrupt(const void* object, bool spoiled) noexcept {
    self_of(object).inner_.side.note_failure(spoiled);
  }

  static void read(void* object, const strided_box& box, std::byte* first) {
    const converting_side& self = self_of(object);
    const bool streams = box.rows * box.row_bytes >= smallest_streamed_box;
    if (self.has_whole_elements(box)) {
      self.read_rows(self.elements_of(box), first, streams);
    } else {
      for (std::size_t row = 0; row < box.rows; ++row) {
        self.read_bytes(box.array_offset + row * box.array_pitch, box.row_bytes,
                        first + row * box.slot_pitch, streams);
      }
    }
    if (streams) fence_stores();
  }

  static void write(void* object, const strided_box& box, const std::byte* first) {
    const converting_side& self = self_of(object);
    const conversion& how = self.how_;
    // A push never checks this list, and a copy cannot see it if the inner side transforms.
    if (const block_list* const blocks = self.inner_.shape.blocks()) blocks->refuse_repeats();
    if (!self.has_whole_elements(box)) {
      throw std::invalid_argument{
          "a part of a converted element cannot be written; an engine must scatter whole elements, "
          "here of " +
          std::to_string(how.bytes) + " bytes"};
    }
    const bool streams =
        self.inner_.side.host != nullptr && self.inner_.shape.bytes() > smallest_streamed_array;
    self.for_each_run(self.elements_of(box), true,
                      [&](std::byte* stored, std::size_t at, std::size_t count) {
                        how.write(how.function, stored, first + at, count,
                                  streams && count * how.stored_bytes >= shortest_streamed_row);
                      });
    if (streams) fence_stores();
  }

  [[nodiscard]] bool has_whole_elements(const strided_box& box) const noexcept {
    return box.array_offset % how_.bytes == 0 && box.row_bytes % how_.bytes == 0 &&
           (box.rows == 1 || box.array_pitch % how_.bytes == 0);
  }

  [[nodiscard]] element_rows elements_of(const strided_box& box) const noexcept {
    return {box.array_offset / how_.bytes, box.row_bytes / how_.bytes, box.rows,
            box.array_pitch / how_.bytes, box.slot_pitch};
  }

  void read_rows(const element_rows& wanted, std::byte* first, bool streams) const {
    for_each_run(wanted, false, [&](const std::byte* stored, std::size_t at, std::size_t count) {
      how_.read(how_.function, first + at, stored, count,
                streams && count * how_.bytes >= shortest_streamed_row);
    });
  }

  /// Reads `count` bytes from `offset`, which may begin and end inside elements.
  void read_bytes(std::size_t offset, std::size_t count, std::byte* to, bool streams) const {
    for (std::size_t done = 0, length = 0; done < count; done += length) {
      const std::size_t index = (offset + done) / how_.bytes;
      const std::size_t within = (offset + done) % how_.bytes;
      if (const std::size_t whole = (count - done) / how_.bytes; within == 0 && whole != 0) {
        length = whole * how_.bytes;
        read_rows({index, whole}, to + done, streams);
        continue;
      }
      length = std::min(count - done, how_.bytes - within);
      for_each_run({index, 1}, false, [&](const std::byte* stored, std::size_t, std::size_t) {
        how_.read_part(how_.function, to + done, stored, within, length);
      });
    }
  }

  /// Calls `convert(stored, at, count)` for runs of the inner end's elements, which it reads or
  /// `writes`. `at` is the run's offset in the caller's memory.
  template <class Convert>
  void for_each_run(const element_rows& wanted, bool writes, Convert convert) const {
    if (inner_.side.host == nullptr) return through_buffer(wanted, writes, convert);
    const std::size_t element = how_.stored_bytes;
    for (std::size_t row = 0; row < wanted.rows; ++row) {
      const std::size_t start = (wanted.first + row * wanted.pitch) * element;
      inner_.shape.for_each_run(start, wanted.length * element,
                                [&](std::size_t at, std::size_t packed, std::size_t bytes) {
                                  const std::size_t index = (packed - start) / element;
                                  convert(inner_.side.host + at,
                                          row * wanted.slot_pitch + index * how_.bytes,
                                          bytes / element);
                                });
    }
  }

  template <class Convert>
  void through_buffer(const element_rows& wanted, bool writes, Convert& convert) const {
    const std::size_t room = std::max<std::size_t>(1, buffer_bytes / how_.stored_bytes);
    const std::size_t length = std::min(wanted.length, room);
    // A tile's rows stay one rectangle if they are one in the inner end too.
    const std::size_t rows = inner_.shape.dense() ? std::min(wanted.rows, room / length) : 1;
    const std::unique_ptr<std::byte[]> buffer{new std::byte[rows * length * how_.stored_bytes]};
    for (std::size_t row = 0; row < wanted.rows; row += rows) {
      for (std::size_t done = 0; done < wanted.length; done += length) {
        const element_rows part{wanted.first + row * wanted.pitch + done,
                                std::min(length, wanted.length - done),
                                std::min(rows, wanted.rows - row), wanted.pitch};
        if (!writes) exchange(part, buffer.get(), false);
        for (std::size_t each = 0; each < part.rows; ++each) {
          convert(buffer.get() + each * part.length * how_.stored_bytes,
                  (row + each) * wanted.slot_pitch + done * how_.bytes, part.length);
        }
        if (writes) exchange(part, buffer.get(), true);
      }
    }
  }

  /// Moves elements between the inner end and `buffer`, where they have no gaps.
  void exchange(const element_rows& part, std::byte* buffer, bool writes) const {
    const std::size_t start = part.first * how_.stored_bytes;
    inner_.shape.for_each_box(start, part.length * how_.stored_bytes, [&](strided_box box) {
      if (part.rows > 1) {
        box.rows = part.rows;
        box.array_pitch = part.pitch * how_.stored_bytes;
        box.slot_pitch = box.row_bytes;
      }
      std::byte* const first = buffer + (box.slot_offset - start);
      writes ? inner_.side.write_box(box, first, plain_copy{})
             : inner_.side.read_box(box, first, plain_copy{});
    });
  }

  std::shared_ptr<const void> function_;
  host_part inner_;
  conversion how_;
};

}  // namespace seam::detail
