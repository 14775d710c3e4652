#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <seam/shape/box.hpp>
#include <seam/shape/box_copy.hpp>
#include <seam/shape/detail/byte_set.hpp>
#include <seam/shape/size.hpp>
#include <seam/shape/strided_box.hpp>

namespace seam::detail {

/// Which bytes of an array one end of a copy uses: all of them, a `box`, a `strided_view`'s, or a
/// list of blocks. Its elements in row-major order or in the list's, with no gaps between them, are
/// its *packed* bytes.
class box_shape {
 public:
  /// All of `count` elements.
  box_shape(std::size_t count, std::size_t element) noexcept
      : element_{element}, bytes_{count * element}, end_{bytes_} {
    axes_.back() = {count, element};
  }

  /// A row-major array that starts at byte `begin`, and whose strides count bytes.
  template <std::size_t Rank>
  box_shape(const coordinates<Rank>& extents, const coordinates<Rank>& strides,
            std::size_t begin = 0) noexcept
      : element_{strides[Rank - 1]},
        rank_{Rank},
        bytes_{element_},
        begin_{begin},
        end_{begin + element_} {
    for (std::size_t d = 0; d < Rank; ++d) {
      axes_[max_rank - Rank + d] = {extents[d], strides[d]};
      bytes_ *= extents[d];
      end_ += (extents[d] - 1) * strides[d];
    }
  }

  /// The blocks of a list. If they follow each other, the shape is dense and keeps no list.
  box_shape(std::shared_ptr<const block_list> list, std::size_t element) noexcept
      : box_shape{list->numbers().size() * (list->block_bytes() / element), element} {
    begin_ = static_cast<std::size_t>(list->lowest()) * list->block_bytes();
    end_ = static_cast<std::size_t>(list->highest() + 1) * list->block_bytes();
    if (list->runs() != 1) blocks_ = std::move(list);
  }

  /// `count` bytes from `begin`.
  static box_shape run(std::size_t begin, std::size_t count) noexcept {
    return {coordinates<1>::all(count), coordinates<1>::all(1), begin};
  }

  /// @throws std::invalid_argument unless the box's array has `count` elements.
  /// @throws std::out_of_range if the part is not inside that array.
  template <std::size_t Rank>
  static box_shape of(const box<Rank>& shape, std::size_t count, std::size_t element) {
    if (volume(shape.extents) != count) {
      throw std::invalid_argument{"this box is of an array of " + to_string(shape.extents) +
                                  ", but the range has " + std::to_string(count) +
                                  " elements; make them agree, or slice the range first"};
    }
    coordinates<Rank> strides;
    std::size_t begin = 0;
    for (std::size_t d = Rank, stride = element; d-- > 0; stride *= shape.extents[d]) {
      if (shape.origin[d] > shape.extents[d] ||
          shape.part[d] > shape.extents[d] - shape.origin[d]) {
        throw std::out_of_range{"a box of " + to_string(shape.part) + " at " +
                                to_string(shape.origin) + " is not inside an array of " +
                                to_string(shape.extents)};
      }
      strides[d] = stride;
      begin += shape.origin[d] * stride;
    }
    return {shape.part, strides, begin};
  }

  [[nodiscard]] std::size_t size() const noexcept { return bytes_ / element_; }
  [[nodiscard]] std::size_t element_bytes() const noexcept { return element_; }
  /// The number of packed bytes.
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }

  /// The same elements, without gaps.
  [[nodiscard]] box_shape packed() const noexcept { return {size(), element_}; }

  /// The bytes from the start of the array to the lowest element. This and the rest need a shape
  /// that is not empty.
  [[nodiscard]] std::size_t begin() const noexcept { return begin_; }
  /// The bytes to the end of the highest element.
  [[nodiscard]] std::size_t end() const noexcept { return end_; }
  [[nodiscard]] bool dense() const noexcept { return end_ - begin_ == bytes_ && !blocks_; }
  /// Null unless it is a list of blocks.
  [[nodiscard]] const block_list* blocks() const noexcept { return blocks_.get(); }

  /// The mean length of a run of bytes without a gap.
  [[nodiscard]] std::size_t run_bytes() const noexcept {
    return blocks_ ? bytes_ / blocks_->runs() : first_plane().row_bytes;
  }

  /// Visits the rectangles that hold `count` of the packed bytes, from `first`. Each has its place
  /// in the array as `array_offset`, and its place among the packed bytes as `slot_offset`.
  template <std::invocable<const strided_box&> Visit>
  void for_each_box(std::size_t first, std::size_t count, Visit&& visit) const {
    if (dense()) return visit(strided_box{begin_ + first, first, count, 1, count, count});
    if (blocks_) {
      return blocks_->for_each_run(first, count,
                                   [&](std::size_t at, std::size_t packed, std::size_t n) {
                                     visit(strided_box{at, packed, n, 1, n, n});
                                   });
    }
    strided_box plane = first_plane();
    const std::size_t plane_bytes = plane.row_bytes * plane.rows;
    for (std::size_t at = first - first % plane_bytes; at < first + count; at += plane_bytes) {
      plane.array_offset = offset_of(at);
      plane.slot_offset = at;
      clip(plane, first, first + count, visit);
    }
  }

  /// The same row by row, as `visit(array_offset, packed_offset, bytes)`.
  template <std::invocable<std::size_t, std::size_t, std::size_t> Visit>
  void for_each_run(std::size_t first, std::size_t count, Visit&& visit) const {
    for_each_box(first, count, [&](const strided_box& box) {
      for (std::size_t row = 0; row < box.rows; ++row) {
        visit(box.array_offset + row * box.array_pitch, box.slot_offset + row * box.slot_pitch,
              box.row_bytes);
      }
    });
  }

  /// Whether it shares a byte with `other`, when the two arrays start at these bytes.
  [[nodiscard]] bool overlaps(std::size_t start, const box_shape& other,
                              std::size_t other_start) const noexcept {
    if (start + end_ <= other_start + other.begin_ || other_start + other.end_ <= start + begin_) {
      return false;
    }
    if (other.blocks_ && !blocks_) return other.overlaps(other_start, *this, start);
    if (blocks_) {
      const byte_set own{start + begin_, start + end_, blocks()};
      bool found = false;
      other.for_each_run(0, other.bytes_, [&](std::size_t at, std::size_t, std::size_t count) {
        found = found || own.meets({other_start + at, other_start + at + count});
      });
      return found;
    }
    if (std::ranges::equal(axes_, other.axes_, {}, &axis::stride, &axis::stride)) {
      return meets(other, static_cast<std::ptrdiff_t>(other_start + other.begin_ - start - begin_));
    }
    // The runs of each lie in order, so walk both lists as a merge does.
    const std::size_t run = run_bytes();
    const std::size_t other_run = other.run_bytes();
    for (std::size_t i = 0, j = 0; i < bytes_ && j < other.bytes_;) {
      const std::size_t a = start + offset_of(i);
      const std::size_t b = other_start + other.offset_of(j);
      if (a < b + other_run && b < a + run) return true;
      a < b ? i += run : j += other_run;
    }
    return false;
  }

  /// Their sizes are equal.
  /// @throws std::invalid_argument if both are boxes with gaps, and their shapes differ.
  friend void refuse_other_shape(const box_shape& from, const box_shape& to) {
    if (from.dense() || to.dense() || from.blocks_ || to.blocks_) return;
    if (from.steps_within().counts == to.steps_within().counts) return;
    throw std::invalid_argument{"seam::copy cannot copy a box of " + from.part_text() +
                                " into one of " + to.part_text() +
                                "; apart from axes of length 1, their extents must be equal"};
  }

  /// The fewest copies that move `from` to `to` in row-major order. Their sizes are equal, and
  /// neither is a list. Offsets count from the start of each range.
  /// @throws what `refuse_other_shape` throws.
  friend std::vector<box_copy> plan_copy(const box_shape& from, const box_shape& to) {
    refuse_other_shape(from, to);
    const steps source = from.dense() ? to.steps_within().made_dense() : from.steps_within();
    const steps target = to.dense() ? source.made_dense() : to.steps_within();
    // From the inside out: an axis joins the one before it if both sides go on without a gap.
    std::array<box_axis, max_rank + 1> merged{{{from.element_, 1, 1}}};
    std::size_t last = 0;
    for (std::size_t d = 0; d < max_rank && source.counts[d] > 1; ++d) {
      const box_axis next{source.counts[d], target.strides[d], source.strides[d]};
      box_axis& inner = merged[last];
      if (next.to == inner.to * inner.count && next.from == inner.from * inner.count) {
        inner.count *= next.count;
      } else {
        merged[++last] = next;
      }
    }
    const box_axis &row = merged[0], &rows = merged[1], &planes = merged[2];
    const box_copy first{{to.begin(), rows.to, planes.to},
                         {from.begin(), rows.from, planes.from},
                         row.count,
                         rows.count,
                         planes.count};
    // A copy has three axes, so each place on the further ones needs a copy of its own.
    std::vector<box_copy> boxes(from.bytes_ / first.bytes(), first);
    for (std::size_t i = 0; i < boxes.size(); ++i) {
      for (std::size_t d = 3, rest = i; d <= last; rest /= merged[d++].count) {
        boxes[i].to.offset += rest % merged[d].count * merged[d].to;
        boxes[i].from.offset += rest % merged[d].count * merged[d].from;
      }
    }
    return boxes;
  }

 private:
  struct axis {
    std::size_t count = 1;
    std::size_t stride = 0;
  };

  /// One axis of a copy, with its stride on each side.
  struct box_axis {
    std::size_t count = 1;
    std::size_t to = 0;
    std::size_t from = 0;
  };

  /// The axes that are longer than 1, the fastest first. The rest have a count of 0.
  struct steps {
    std::size_t element = 0;
    std::array<std::size_t, max_rank> counts{};
    std::array<std::size_t, max_rank> strides{};

    [[nodiscard]] steps made_dense() const noexcept {
      steps result = *this;
      for (std::size_t d = 0, stride = element; d < max_rank; stride *= counts[d++]) {
        result.strides[d] = stride;
      }
      return result;
    }
  };

  [[nodiscard]] steps steps_within() const noexcept {
    steps result{element_};
    for (std::size_t d = max_rank, used = 0; d-- > 0;) {
      if (axes_[d].count == 1) continue;
      result.counts[used] = axes_[d].count;
      result.strides[used++] = axes_[d].stride;
    }
    return result;
  }

  /// The longest run from the first element, and as many runs as follow it at one pitch.
  [[nodiscard]] strided_box first_plane() const noexcept {
    strided_box plane{begin_, 0, element_, 1, element_, element_};
    for (std::size_t d = max_rank; d-- > 0;) {
      const auto [count, stride] = axes_[d];
      if (count == 1) continue;
      if (plane.rows == 1 && stride == plane.row_bytes) {
        plane.array_pitch = plane.slot_pitch = plane.row_bytes *= count;
      } else if (plane.rows == 1 || stride == plane.rows * plane.array_pitch) {
        if (plane.rows == 1) plane.array_pitch = stride;
        plane.rows *= count;
      } else {
        break;
      }
    }
    return plane;
  }

  /// Where the element that starts at this packed byte lies in the array.
  [[nodiscard]] std::size_t offset_of(std::size_t packed_byte) const noexcept {
    std::size_t offset = begin_;
    for (std::size_t d = max_rank, index = packed_byte / element_; d-- > 0;
         index /= axes_[d].count) {
      offset += index % axes_[d].count * axes_[d].stride;
    }
    return offset;
  }

  /// Whether `other`, which has the same strides and starts `distance` bytes later, shares a byte.
  /// Along each axis only the two nearest whole steps can cover the distance.
  [[nodiscard]] bool meets(const box_shape& other, std::ptrdiff_t distance,
                           std::size_t d = 0) const noexcept {
    const auto whole = [](std::size_t value) { return static_cast<std::ptrdiff_t>(value); };
    if (d == max_rank) return -whole(element_) < distance && distance < whole(element_);
    const std::ptrdiff_t stride = whole(axes_[d].stride);
    if (stride == 0) return meets(other, distance, d + 1);
    const std::ptrdiff_t below = distance / stride - (distance % stride < 0 ? 1 : 0);
    return std::ranges::any_of(std::array{below, below + 1}, [&](std::ptrdiff_t step) {
      return -whole(other.axes_[d].count) < step && step < whole(axes_[d].count) &&
             meets(other, distance - step * stride, d + 1);
    });
  }

  [[nodiscard]] std::string part_text() const {
    std::string text;
    for (std::size_t d = max_rank - rank_; d < max_rank; ++d) {
      text += (text.empty() ? "{" : ", ") + std::to_string(axes_[d].count);
    }
    return text + '}';
  }

  std::array<axis, max_rank> axes_{};  // The slowest first. A lower rank has leading axes of 1.
  std::size_t element_;
  std::size_t rank_ = 1;
  std::size_t bytes_;
  std::size_t begin_ = 0;
  std::size_t end_;
  std::shared_ptr<const block_list> blocks_;
};

}  // namespace seam::detail
