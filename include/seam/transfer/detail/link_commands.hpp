#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include <seam/shape/detail/run_pairs.hpp>
#include <seam/transfer/detail/link_route.hpp>
#include <seam/transfer/transfer.hpp>

namespace seam::detail {

/// Enqueues on a link the commands that move some of a plain copy's bytes, by the means that its
/// route has chosen.
template <staging_link Link>
class link_commands {
 public:
  /// The copy's image from byte `start` on lies at `host`, in the shape `on_host`.
  link_commands(Link& link, const typename Link::address& device, const transfer& copy,
                std::size_t start, std::byte* host, const box_shape& on_host) noexcept
      : link_{link},
        device_{device},
        runs_{internals::of(copy).on_device},
        uploads_{copy.is_pull()},
        host_{host},
        on_host_{on_host},
        on_device_{*runs_.shape, runs_.first + start} {}

  void enqueue() const {
    const std::size_t count = on_host_.shape.bytes();
    if (runs_.means == copy_means::kernel) return by_kernel(count);
    const bool scattered = on_host_.shape.blocks() != nullptr || runs_.shape->blocks() != nullptr;
    scattered ? by_runs(0, count) : by_rectangles(count);
  }

 private:
  [[nodiscard]] shape_from to() const noexcept { return uploads_ ? on_device_ : on_host_; }
  [[nodiscard]] shape_from from() const noexcept { return uploads_ ? on_host_ : on_device_; }

  /// A part may begin or end within one of the device's blocks. Those two pieces go as runs.
  void by_kernel([[maybe_unused]] std::size_t count) const {
    if constexpr (has_copy_kernel<Link>) {
      const block_list* const blocks = runs_.shape->blocks();
      const std::size_t each = blocks != nullptr ? blocks->block_bytes() : 1;
      const std::size_t head = std::min(round_up(on_device_.first, each) - on_device_.first, count);
      const std::size_t whole = (count - head) / each * each;
      by_runs(0, head);
      if (whole != 0) {
        link_.copy_blocks(device_, host_, block_copy_of(to().skip(head), from().skip(head), whole));
      }
      by_runs(head + whole, count - head - whole);
    }
  }

  void by_runs(std::size_t first, std::size_t count) const {
    if (count == 0) return;
    const auto submit = [this](std::span<const box_copy> runs) {
      if constexpr (has_batched_dma<Link>) {
        if (runs.size() > 1) return link_.copy_runs(device_, host_, runs);
      }
      for (const box_copy& run : runs) {
        const std::size_t bytes = run.row_bytes;
        link_.copy(device_, host_ + (uploads_ ? run.from : run.to).offset,
                   {0, (uploads_ ? run.to : run.from).offset, bytes, 1, bytes, bytes});
      }
    };
    for_each_run_batch(to().skip(first), from().skip(first), count, submit);
  }

  void by_rectangles(std::size_t count) const {
    runs_.shape->for_each_box(on_device_.first, count, [&](const strided_box& box) {
      // To the link, the host's side is the array and the device's is the slot.
      const bool whole = runs_.copies_boxes && box.array_pitch <= largest_pitch;
      const std::size_t rows = whole ? box.rows : 1;
      std::byte* const packed =
          host_ + on_host_.shape.begin() + (box.slot_offset - on_device_.first);
      for (std::size_t row = 0; row < box.rows; row += rows) {
        link_.copy(device_, packed + row * box.slot_pitch,
                   {0, box.array_offset + row * box.array_pitch, box.row_bytes, rows,
                    box.slot_pitch, box.array_pitch});
      }
    });
  }

  Link& link_;
  const typename Link::address& device_;
  const device_runs& runs_;
  bool uploads_;
  std::byte* host_;
  shape_from on_host_;
  shape_from on_device_;
};

}  // namespace seam::detail
