#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

#include <seam/io/detail/chunked_side.hpp>
#include <seam/memory/detail/array_watch.hpp>
#include <seam/shape/detail/box_shape.hpp>
#include <seam/transfer/detail/host_side.hpp>
#include <seam/transfer/detail/strided_move.hpp>

namespace seam::detail {

/// Presents a file whose first axis is the fastest as a row-major array that is only read.
///
/// The neighbours in a row lie far apart in the file. So it is read in blocks that have long runs
/// there, and these are transposed and cached as a store's chunks are.
template <std::size_t Rank>
class fortran_side final : array_watch {
 public:
  /// The array is not empty, and `element` is 1, 2, 4, 8 or 16.
  static host_side of(const host_side& file, const coordinates<Rank>& extents,
                      std::size_t element) {
    const auto self = std::make_shared<fortran_side>(file, extents, element);
    host_side made{.object = self.get(), .read = read, .locate = locate};
    made.chunks = &self->blocks_;
    made.stageable = made.transforms = true;
    made.keeper = self;
    return made;
  }

  /// Frees the blocks of the side that has this object.
  static void forget(void* object) { static_cast<fortran_side*>(object)->blocks_.cache().forget(); }

  fortran_side(host_side file, const coordinates<Rank>& extents, std::size_t element)
      : file_{std::move(file)},
        extents_{extents},
        element_{element},
        block_{block_for(extents, element)},
        blocks_{extents,
                block_,
                element,
                {.read = [this](const axis_values& at, std::byte* to) { read_block(at, to); },
                 .names_chunks = false},
                0,
                file_.all_bytes()} {
    start_watching(blocks_.where(), true);
  }

  fortran_side(const fortran_side&) = delete;
  fortran_side& operator=(const fortran_side&) = delete;
  ~fortran_side() { stop_watching(); }

 private:
  /// A block's runs are longer the more of its planes fit a cache of moderate size.
  static coordinates<Rank> block_for(const coordinates<Rank>& extents, std::size_t element) {
    constexpr std::size_t layer_bytes = std::size_t{128} << 20U;
    constexpr std::size_t block_bytes = std::size_t{256} << 10U;
    const std::size_t plane = volume(extents) / extents[0] * element;
    const std::size_t wanted = std::clamp(layer_bytes / plane, 256 / element, 2048 / element);
    auto block = coordinates<Rank>::all(1);
    block[0] = std::clamp<std::size_t>(largest_default_cache() / 4 / plane, 1,
                                       std::min(wanted, extents[0]));
    while (volume(block) * element <= block_bytes && block != extents) {
      std::size_t grows = 0;  // The first axis grows only once all the others are whole.
      for (std::size_t d = 1; d < Rank; ++d) {
        if (block[d] < extents[d] && (grows == 0 || block[d] <= block[grows])) grows = d;
      }
      block[grows] = std::min(2 * block[grows], extents[grows]);
    }
    return block;
  }

  static void read(void* object, const strided_box& box, std::byte* first) {
    auto& self = *static_cast<fortran_side*>(object);
    if (self.written_) self.blocks_.cache().forget();
    self.blocks_.cache().read(box, first);
  }

  static array_bytes locate(const void* object) noexcept {
    return static_cast<const fortran_side*>(object)->blocks_.where();
  }

  /// An asynchronous write is announced before it runs, and its end is not. So once the file has a
  /// writer, no block outlasts the call that read it.
  bool on_access(const access_notice& notice) noexcept override {
    if (notice.writes) written_ = true;
    return true;
  }

  void read_block(const axis_values& at, std::byte* whole) const {
    const coordinates<Rank> index = narrowed<Rank>(at);
    box<Rank> in_file;
    for (std::size_t d = 0; d < Rank; ++d) {
      in_file.extents[Rank - 1 - d] = extents_[d];
      in_file.origin[Rank - 1 - d] = index[d] * block_[d];
      in_file.part[Rank - 1 - d] = std::min(block_[d], extents_[d] - index[d] * block_[d]);
    }
    const box_shape runs = box_shape::of(in_file, volume(extents_), element_);
    const std::unique_ptr<std::byte[]> stored{new std::byte[runs.bytes()]};
    runs.for_each_box(0, runs.bytes(), [&](const strided_box& rows) {
      file_.read_box(rows, stored.get() + rows.slot_offset, plain_copy{});
    });
    move_axes axes;
    for (std::size_t d = 0, from = element_, to = volume(block_) * element_; d < Rank; ++d) {
      const std::size_t count = in_file.part[Rank - 1 - d];
      to /= block_[d];
      axes[d] = {static_cast<std::ptrdiff_t>(count), static_cast<std::ptrdiff_t>(to),
                 static_cast<std::ptrdiff_t>(from)};
      from *= count;
    }
    const auto move = element_ == 1   ? move_strided<1>
                      : element_ == 2 ? move_strided<2>
                      : element_ == 4 ? move_strided<4>
                      : element_ == 8 ? move_strided<8>
                                      : move_strided<16>;
    move(whole, stored.get(), axes);
  }

  host_side file_;
  coordinates<Rank> extents_;
  std::size_t element_;
  coordinates<Rank> block_;
  chunked_side_for<Rank> blocks_;
  std::atomic<bool> written_{false};
};

}  // namespace seam::detail
