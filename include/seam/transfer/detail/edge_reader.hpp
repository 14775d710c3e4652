#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include <seam/memory/detail/pattern.hpp>
#include <seam/shape/detail/box_layout.hpp>
#include <seam/shape/strided_box.hpp>
#include <seam/transfer/detail/host_side.hpp>

namespace seam::detail {

/// Fills the rows of `box`, which start at `first`, with an element.
inline void fill_box(const strided_box& box, std::byte* first,
                     std::span<const std::byte> element) noexcept {
  const auto period = std::span{first, std::min(element.size(), box.row_bytes)};
  // A clipped box may start in the middle of an element.
  for (std::size_t i = 0; i < period.size(); ++i) {
    period[i] = element[(box.slot_offset + i) % element.size()];
  }
  for (std::size_t row = 0; row < box.rows; ++row) {
    repeat_pattern({first + row * box.slot_pitch, box.row_bytes}, period);
  }
}

/// Gathers a part of a tile whose halo reaches beyond the array, from a source that has no address.
///
/// On each axis, every place of the array that the tile needs has one *home* position in the tile.
/// Those are read, and the other positions are copied from their homes. Another thread may be
/// filling the rest of the image, so a position whose home lies outside the part is read too.
class edge_reader {
  using axis = box_layout::axis;

 public:
  /// `part` is the image's bytes from `offset` on.
  edge_reader(const box_layout& layout, const host_side& source, const std::byte* constant,
              std::size_t offset, std::span<std::byte> part) noexcept
      : axes_{layout.axes()},
        source_{source},
        constant_{constant, layout.element_bytes()},
        data_{part.data()},
        part_{offset, offset + part.size()} {}

  /// @throws what the source throws.
  void read() const { walk(0, {.rows = 1}); }

 private:
  struct range {
    std::size_t begin;
    std::size_t end;

    [[nodiscard]] range within(const range& other) const noexcept {
      const std::size_t first = std::max(begin, other.begin);
      return {first, std::max(first, std::min(end, other.end))};
    }
    [[nodiscard]] std::size_t size() const noexcept { return end - begin; }
  };

  /// Fills what the part has of the axes from `d` on. `outer` says where those start. It has
  /// several rows only on the last axis, and then the part has all of each.
  void walk(std::size_t d, const strided_box& outer) const {
    const axis& along = axes_[d];
    const range all{outer.slot_offset, outer.slot_offset + along.count * along.slot_stride};
    const range bytes = all.within(part_);
    if (bytes.size() == 0) return;
    const range wanted{(bytes.begin - all.begin) / along.slot_stride,
                       (bytes.end - all.begin - 1) / along.slot_stride + 1};
    const range inside = inside_of(along);
    const range homes = homes_of(along);
    // What lies before the array comes last. Scattered reads of it would stop a file's read-ahead.
    for (const range run :
         {inside, range{inside.end, homes.end}, range{homes.begin, inside.begin}}) {
      const range some = run.within(wanted);
      if (some.size() != 0) read_run(d, outer, some, place_of(along, some.begin));
    }
    fill_edge(d, outer, range{homes.end, along.count}.within(wanted));
    fill_edge(d, outer, range{0, homes.begin}.within(wanted));
  }

  /// Reads some positions from the array's consecutive places that start at `place`.
  void read_run(std::size_t d, const strided_box& outer, range run, std::size_t place) const {
    const axis& along = axes_[d];
    strided_box box = outer;
    box.array_offset += place * along.array_stride;
    box.slot_offset += run.begin * along.slot_stride;
    if (d + 1 == axes_.size()) {
      return clip(box_layout::with_width(box, run.size() * along.slot_stride), part_.begin,
                  part_.end, [&](const strided_box& each) {
                    source_.read(source_.object, each, at(each.slot_offset));
                  });
    }
    box.array_pitch = along.array_stride;
    box.slot_pitch = along.slot_stride;
    for (std::size_t left = run.size(); left != 0; left -= box.rows) {
      const bool whole_rows = d + 2 == axes_.size() && box.slot_offset >= part_.begin;
      const std::size_t fit = whole_rows ? (part_.end - box.slot_offset) / box.slot_pitch : 1;
      box.rows = std::clamp<std::size_t>(fit, 1, left);
      walk(d + 1, box);
      box.array_offset += box.rows * box.array_pitch;
      box.slot_offset += box.rows * box.slot_pitch;
    }
  }

  /// Fills positions that are no homes, once the homes in the part are filled.
  void fill_edge(std::size_t d, const strided_box& outer, range edge) const {
    const axis& along = axes_[d];
    if (edge.size() == 0) return;
    if (along.rule == boundary::constant) {
      const range bytes =
          range{bytes_of(along, outer, edge.begin).begin, bytes_of(along, outer, edge.end - 1).end};
      return fill_box({0, bytes.begin, bytes.size(), outer.rows, 0, outer.slot_pitch},
                      at(bytes.begin), constant_);
    }
    for (std::size_t position = edge.begin; position < edge.end;) {
      if (has_home(along, outer, position)) {
        copy(along, outer, home_of(along, position), position);
        ++position;
      } else {
        position = read_edge(d, outer, {position, edge.end});
      }
    }
  }

  /// Reads the first of these positions, and in the same call those after it whose places go on
  /// evenly and whose homes are out of reach too. Returns the next position.
  std::size_t read_edge(std::size_t d, const strided_box& outer, range edge) const {
    const axis& along = axes_[d];
    const auto is_whole = [&](std::size_t position) {
      return position < edge.end && bytes_of(along, outer, position).size() == along.slot_stride;
    };
    const std::size_t first = place_of(along, edge.begin);
    const std::size_t step = place_of(along, edge.begin + 1) - first;  // 0, 1 or, wrapped, -1.
    range run{edge.begin, edge.begin + 1};
    while (step + 1 <= 2 && is_whole(run.begin) && is_whole(run.end) &&
           place_of(along, run.end) == first + run.size() * step &&
           !has_home(along, outer, run.end)) {
      ++run.end;
    }
    if (step == 0) {
      read_run(d, outer, {run.begin, run.begin + 1}, first);
      for (std::size_t to = run.begin + 1; to < run.end; ++to) copy(along, outer, run.begin, to);
    } else {
      read_run(d, outer, run, std::min(first, place_of(along, run.end - 1)));
      // There is only one row here, because whole rows have their homes.
      for (std::size_t i = 0; step != 1 && i < run.size() / 2; ++i) {
        const range low = bytes_of(along, outer, run.begin + i);
        std::swap_ranges(at(low.begin), at(low.end),
                         at(bytes_of(along, outer, run.end - 1 - i).begin));
      }
    }
    return run.end;
  }

  /// Copies what the part has of position `to`, from the same bytes of position `from`.
  void copy(const axis& along, const strided_box& outer, std::size_t from,
            std::size_t to) const noexcept {
    const range bytes = bytes_of(along, outer, to);
    copy_rows(at(bytes.begin), outer.slot_pitch, at(bytes.begin + (from - to) * along.slot_stride),
              outer.slot_pitch, {.row_bytes = bytes.size(), .rows = outer.rows}, plain_copy{});
  }

  /// Whether the part has the bytes that `copy` needs from the position's home.
  [[nodiscard]] bool has_home(const axis& along, const strided_box& outer,
                              std::size_t position) const noexcept {
    const range bytes = bytes_of(along, outer, position);
    const std::size_t shift = (home_of(along, position) - position) * along.slot_stride;
    return part_.begin <= bytes.begin + shift && bytes.end + shift <= part_.end;
  }

  /// What the part has of one position, in the first row of `outer`.
  [[nodiscard]] range bytes_of(const axis& along, const strided_box& outer,
                               std::size_t position) const noexcept {
    const std::size_t first = outer.slot_offset + position * along.slot_stride;
    return range{first, first + along.slot_stride}.within(part_);
  }

  [[nodiscard]] std::byte* at(std::size_t offset) const noexcept {
    return data_ + (offset - part_.begin);
  }

  /// The place in the array whose contents a position has.
  static std::size_t place_of(const axis& along, std::size_t position) noexcept {
    return box_layout::run_at(along, position).from;
  }

  static range inside_of(const axis& along) noexcept {
    const auto first = static_cast<std::size_t>(along.first);
    return {along.first < 0 ? 0 - first : 0, std::min(along.count, along.limit - first)};
  }

  /// Only a halo that wraps round has places that the positions inside the array lack.
  static range homes_of(const axis& along) noexcept {
    const range inside = inside_of(along);
    if (along.rule != boundary::wrap) return inside;
    const std::size_t others = along.limit - inside.size();
    return {inside.begin - std::min(inside.begin, others),
            std::min(along.count, inside.end + others)};
  }

  static std::size_t home_of(const axis& along, std::size_t position) noexcept {
    const std::size_t begin = homes_of(along).begin;
    const std::size_t first = place_of(along, begin);
    const std::size_t place = place_of(along, position);
    return begin + (place >= first ? place - first : place + along.limit - first);
  }

  std::span<const axis> axes_;
  const host_side& source_;
  std::span<const std::byte> constant_;
  std::byte* data_;
  range part_;
};

}  // namespace seam::detail
