#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

#include <seam/shape/box.hpp>
#include <seam/shape/box_copy.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// Which elements of a range a copy uses: a `box` of any rank, or all of them.
class box_shape {
 public:
  /// All of `count` elements.
  box_shape(std::size_t count, std::size_t element) noexcept : element_{element} {
    axes_.back() = {count, 0, count};
  }

  /// @throws std::invalid_argument unless the box's array has `count` elements.
  /// @throws std::out_of_range if the part is not inside that array.
  template <std::size_t Rank>
  box_shape(const box<Rank>& shape, std::size_t count, std::size_t element)
      : element_{element}, rank_{Rank} {
    if (volume(shape.extents) != count) {
      throw std::invalid_argument{"this box is of an array of " + to_string(shape.extents) +
                                  ", but the range has " + std::to_string(count) +
                                  " elements; make them agree, or slice the range first"};
    }
    for (std::size_t d = 0; d < Rank; ++d) {
      const axis along{shape.extents[d], shape.origin[d], shape.part[d]};
      if (along.origin > along.extent || along.part > along.extent - along.origin) {
        throw std::out_of_range{"a box of " + to_string(shape.part) + " at " +
                                to_string(shape.origin) + " is not inside an array of " +
                                to_string(shape.extents)};
      }
      axes_[max_rank - Rank + d] = along;
    }
  }

  [[nodiscard]] std::size_t size() const noexcept {
    std::size_t count = 1;
    for (const axis& along : axes_) count *= along.part;
    return count;
  }

  [[nodiscard]] std::size_t bytes() const noexcept { return size() * element_; }

  /// The same elements, without gaps.
  [[nodiscard]] box_shape packed() const noexcept { return {size(), element_}; }

  /// The bytes from the start of the range to the first element. This and the rest need a shape
  /// that is not empty.
  [[nodiscard]] std::size_t begin() const noexcept { return offset_of(0); }

  /// The bytes to the end of the last element.
  [[nodiscard]] std::size_t end() const noexcept { return offset_of(size() - 1) + element_; }

  [[nodiscard]] bool dense() const noexcept { return end() - begin() == bytes(); }

  /// Calls `visit(offset, count)` for the runs of bytes in the range that hold `bytes` of the
  /// packed elements, from their byte `first`.
  template <class Visit>
  void for_each_run(std::size_t first, std::size_t bytes, Visit visit) const {
    std::size_t run = element_;
    for (std::size_t d = max_rank; d-- > 0;) {
      run *= axes_[d].part;
      if (axes_[d].part != axes_[d].extent) break;
    }
    for (std::size_t at = first; at < first + bytes;) {
      const std::size_t count = std::min(run - at % run, first + bytes - at);
      visit(offset_of(at / element_) + at % element_, count);
      at += count;
    }
  }

  /// Whether it shares a byte with `other`, when the two ranges start at these bytes.
  [[nodiscard]] bool overlaps(std::size_t start, const box_shape& other,
                              std::size_t other_start) const noexcept {
    if (start + end() <= other_start + other.begin() ||
        other_start + other.end() <= start + begin())
      return false;
    bool same_array = start == other_start;
    bool apart = false;
    for (std::size_t d = 0; d < max_rank; ++d) {
      const axis& a = axes_[d];
      const axis& b = other.axes_[d];
      same_array = same_array && a.extent == b.extent;
      apart = apart || a.origin + a.part <= b.origin || b.origin + b.part <= a.origin;
    }
    if (same_array) return !apart;
    // The rows of each lie in order, so walk both lists as a merge does.
    for (std::size_t i = 0, j = 0; i < size() && j < other.size();) {
      const std::size_t a = start + offset_of(i);
      const std::size_t b = other_start + other.offset_of(j);
      if (a < b + other.row() * element_ && b < a + row() * element_) return true;
      a < b ? i += row() : j += other.row();
    }
    return false;
  }

  /// Their sizes are equal.
  /// @throws std::invalid_argument if both have gaps and their shapes differ.
  friend void refuse_other_shape(const box_shape& from, const box_shape& to) {
    if (from.dense() || to.dense() || from.steps_within().counts == to.steps_within().counts)
      return;
    throw std::invalid_argument{"seam::copy cannot copy a box of " + from.part_text() +
                                " into one of " + to.part_text() +
                                "; apart from axes of length 1, their extents must be equal"};
  }

  /// The fewest copies that move `from` to `to` in row-major order. Their sizes are equal. Offsets
  /// count from the start of each range.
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
    const auto& [row, rows, planes, outer, outermost] = merged;
    std::vector<box_copy> boxes;
    boxes.reserve(outer.count * outermost.count);
    for (std::size_t i = 0; i < outermost.count; ++i) {
      for (std::size_t j = 0; j < outer.count; ++j) {
        boxes.push_back(
            {{to.begin() + i * outermost.to + j * outer.to, rows.to, planes.to},
             {from.begin() + i * outermost.from + j * outer.from, rows.from, planes.from},
             row.count,
             rows.count,
             planes.count});
      }
    }
    return boxes;
  }

 private:
  struct axis {
    std::size_t extent = 1;
    std::size_t origin = 0;
    std::size_t part = 1;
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
    for (std::size_t d = max_rank, used = 0, stride = element_; d-- > 0;
         stride *= axes_[d].extent) {
      if (axes_[d].part == 1) continue;
      result.counts[used] = axes_[d].part;
      result.strides[used++] = stride;
    }
    return result;
  }

  [[nodiscard]] std::size_t row() const noexcept { return axes_.back().part; }

  /// Where the part's element with this row-major index lies.
  [[nodiscard]] std::size_t offset_of(std::size_t index) const noexcept {
    std::size_t offset = 0;
    for (std::size_t d = max_rank, stride = element_; d-- > 0; stride *= axes_[d].extent) {
      offset += (axes_[d].origin + index % axes_[d].part) * stride;
      index /= axes_[d].part;
    }
    return offset;
  }

  [[nodiscard]] std::string part_text() const {
    std::string text;
    for (std::size_t d = max_rank - rank_; d < max_rank; ++d) {
      text += (text.empty() ? "{" : ", ") + std::to_string(axes_[d].part);
    }
    return text + '}';
  }

  std::array<axis, max_rank> axes_{};  // The slowest first. A lower rank has leading axes of 1.
  std::size_t element_;
  std::size_t rank_ = 1;
};

}  // namespace seam::detail
