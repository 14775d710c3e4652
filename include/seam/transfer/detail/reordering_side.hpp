#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>

#include <seam/memory/detail/array_bytes.hpp>
#include <seam/shape/strided_box.hpp>
#include <seam/shape/strided_view.hpp>
#include <seam/transfer/detail/host_side.hpp>
#include <seam/transfer/detail/strided_move.hpp>

namespace seam::detail {

/// Presents a `strided_view` with any strides as a dense row-major array.
class reordering_side {
 public:
  /// The view is not empty.
  template <class T, std::size_t Rank>
  static host_side of(const strided_view<T, Rank>& view) {
    const auto self = std::make_shared<reordering_side>(view);
    host_side made{.object = self.get(), .read = read, .locate = locate};
    if constexpr (!std::is_const_v<T>) made.write = write;
    made.stageable = made.only_memory = made.never_throws = made.transforms = true;
    made.keeper = self;
    return made;
  }

  template <class T, std::size_t Rank>
  explicit reordering_side(const strided_view<T, Rank>& view)
      : origin_{reinterpret_cast<std::byte*>(
            const_cast<std::remove_const_t<T>*>(view.data_handle()))},
        rank_{Rank},
        move_{move_strided<sizeof(T)>} {
    const std::byte* lowest = origin_;
    for (std::size_t d = Rank, packed = sizeof(T); d-- > 0; packed *= view.extent(d)) {
      axes_[d] = {view.extent(d), packed, view.extent(d) > 1 ? view.byte_stride(d) : 0};
      if (axes_[d].stride < 0) lowest += as_signed(view.extent(d) - 1) * axes_[d].stride;
    }
    bytes_ = host_bytes({lowest, view.footprint()});
  }

 private:
  struct axis {
    std::size_t count = 1;
    std::size_t packed = 0;  // The stride in the dense array.
    std::ptrdiff_t stride = 0;
  };

  static std::ptrdiff_t as_signed(std::size_t value) noexcept {
    return static_cast<std::ptrdiff_t>(value);
  }

  static array_bytes locate(const void* self) noexcept {
    return static_cast<const reordering_side*>(self)->bytes_;
  }

  static void read(void* self, const strided_box& box, std::byte* first) noexcept {
    static_cast<const reordering_side*>(self)->move_box(box, first, true);
  }

  static void write(void* self, const strided_box& box, const std::byte* first) noexcept {
    static_cast<const reordering_side*>(self)->move_box(box, const_cast<std::byte*>(first), false);
  }

  /// Rows that are steps along one axis, as a tile's are, move together.
  void move_box(const strided_box& box, std::byte* dense, bool reads) const noexcept {
    for (const axis& each : axes_) {
      if (box.rows == 1 || each.packed != box.array_pitch) continue;
      if (box.array_offset % each.packed + box.row_bytes > each.packed) continue;
      if (box.array_offset / each.packed % each.count + box.rows > each.count) continue;
      const move_axis rows{as_signed(box.rows), as_signed(box.slot_pitch), each.stride};
      return move_run(0, box.array_offset, box.row_bytes, origin_, dense, rows, reads);
    }
    for (std::size_t row = 0; row < box.rows; ++row) {
      move_run(0, box.array_offset + row * box.array_pitch, box.row_bytes, origin_,
               dense + row * box.slot_pitch, {}, reads);
    }
  }

  /// Moves `count` packed bytes from `first`, of the array at `stored` that has the axes from `d`
  /// on. They are some whole steps along `d`, and perhaps a part of a step before and after those.
  /// In `rows`, `to` is the dense side's stride.
  void move_run(std::size_t d, std::size_t first, std::size_t count, std::byte* stored,
                std::byte* dense, const move_axis& rows, bool reads) const noexcept {
    if (d == rank_) {  // A part of one element.
      for (std::ptrdiff_t row = 0; row < rows.count; ++row) {
        std::byte* const here = stored + row * rows.from + first;
        std::byte* const there = dense + row * rows.to;
        std::memcpy(reads ? there : here, reads ? here : there, count);
      }
      return;
    }
    const std::size_t step = axes_[d].packed;
    for (std::size_t done = 0, length = 0; done < count; done += length) {
      std::byte* const start = stored + as_signed((first + done) / step) * axes_[d].stride;
      const std::size_t within = (first + done) % step;
      if (within != 0 || count - done < step) {
        length = std::min(count - done, step - within);
        move_run(d + 1, within, length, start, dense + done, rows, reads);
      } else {
        length = (count - done) / step * step;
        move_steps(d, length / step, start, dense + done, rows, reads);
      }
    }
  }

  void move_steps(std::size_t d, std::size_t steps, std::byte* stored, std::byte* dense,
                  const move_axis& rows, bool reads) const noexcept {
    move_axes box{rows};
    for (std::size_t each = d; each < rank_; ++each) {
      const auto [count, packed, stride] = axes_[each];
      box[each + 1] = {as_signed(each == d ? steps : count), as_signed(packed), stride};
    }
    if (reads) return move_(dense, stored, box);
    for (move_axis& each : box) std::swap(each.to, each.from);
    move_(stored, dense, box);
  }

  std::byte* origin_;
  std::size_t rank_;
  void (*move_)(std::byte* to, const std::byte* from, const move_axes&) noexcept;
  std::array<axis, max_rank> axes_{};
  array_bytes bytes_;
};

}  // namespace seam::detail
