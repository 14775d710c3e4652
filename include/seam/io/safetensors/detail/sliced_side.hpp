#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <seam/io/file_array.hpp>
#include <seam/shape/strided_box.hpp>
#include <seam/transfer/detail/host_side.hpp>

namespace seam::detail {

/// Presents a part of a tensor that has gaps in its file as a dense array. Unlike a `box`, it may
/// have any rank, and steps.
class sliced_side {
 public:
  /// `file` reaches from the part's first byte to its last. The strides count bytes.
  static host_side of(const file_array<const std::byte>& file, std::size_t element,
                      std::span<const std::size_t> shape, std::span<const std::size_t> strides) {
    const auto self = std::make_shared<sliced_side>(file, element, shape, strides);
    host_side made{.object = self.get(), .read = read, .locate = locate};
    made.stageable = true;
    made.transforms = true;
    made.keeper = self;
    return made;
  }

  sliced_side(file_array<const std::byte> file, std::size_t element,
              std::span<const std::size_t> shape, std::span<const std::size_t> strides)
      : file_{std::move(file)}, run_{element} {
    for (std::size_t d = shape.size(); d-- > 0;) {
      if (shape[d] == 1) continue;
      if (axes_.empty() && strides[d] == run_) {
        run_ *= shape[d];
      } else if (!axes_.empty() && strides[d] == axes_.back().count * axes_.back().stride) {
        axes_.back().count *= shape[d];
      } else {
        axes_.push_back({shape[d], strides[d]});
      }
    }
  }

 private:
  struct axis {
    std::size_t count;
    std::size_t stride;
  };

  static array_bytes locate(const void* self) noexcept {
    return static_cast<const sliced_side*>(self)->file_.bytes_in_file();
  }

  static void read(void* self, const strided_box& box, std::byte* first) {
    for (std::size_t row = 0; row < box.rows; ++row) {
      static_cast<const sliced_side*>(self)->read_packed(
          box.array_offset + row * box.array_pitch, {first + row * box.slot_pitch, box.row_bytes});
    }
  }

  /// The runs along the fastest axis are a plane, which the file reads as one rectangle.
  void read_packed(std::size_t begin, std::span<std::byte> into) const {
    const auto [rows, pitch] = axes_.front();
    const std::size_t end = begin + into.size();
    for (std::size_t plane = begin / (rows * run_); plane * rows * run_ < end; ++plane) {
      const strided_box all{offset_of(plane), plane * rows * run_, run_, rows, pitch, run_};
      clip(all, begin, end, [&](const strided_box& part) {
        file_.read(part, into.data() + (part.slot_offset - begin));
      });
    }
  }

  [[nodiscard]] std::size_t offset_of(std::size_t plane) const noexcept {
    std::size_t offset = 0;
    for (const axis& each : std::span{axes_}.subspan(1)) {
      offset += plane % each.count * each.stride;
      plane /= each.count;
    }
    return offset;
  }

  file_array<const std::byte> file_;
  std::size_t run_;         // The bytes that lie side by side.
  std::vector<axis> axes_;  // Of the runs, the fastest first. There is at least one.
};

}  // namespace seam::detail
