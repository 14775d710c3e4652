#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <seam/memory/detail/copy_claim.hpp>
#include <seam/shape/box_copy.hpp>
#include <seam/shape/detail/box_layout.hpp>
#include <seam/shape/strided_box.hpp>
#include <seam/transfer/detail/device_copy.hpp>

namespace seam::detail {

/// Its address stands for the type of a driver's `copy_end`.
template <class End>
inline char end_type = 0;

/// How tiles reach a buffer on its device. The type of a `tiled_array` does not name the buffer's
/// policy, so a pad learns only which API it has.
struct device_array {
  const void* api = nullptr;  ///< An `end_type`; null if the array is no such buffer.
  /// Writes the buffer's `copy_end` to `end`.
  void (*describe)(void* buffer, void* end) noexcept = nullptr;
  /// Calls `enqueue(context)` under a claim on a range of the buffer. For a copy that is made
  /// `aside`, it first waits for the earlier work on that range.
  void (*claiming)(void* buffer, const handover& range, bool aside, void (*enqueue)(void*),
                   void* context) = nullptr;
  /// Records a fence behind the work on the buffer's queue.
  void (*fence)(void* buffer) = nullptr;
};

/// Claims a region for a copy that leaves its queue alone, and waits for the earlier work on it.
template <driver D>
guard claim_aside(const region<D>& part, access_mode mode, claim_kind kind) {
  buffer_loan held =
      begin_buffer_loan(*part.target, part.change(mode, {}), kind, finished_claim<D>, false);
  part.target->owner.line.wait(held.after);
  return std::move(held.claim);
}

template <class Buffer>
device_array device_array_of() noexcept {
  using D = driver_of<typename Buffer::backend_type>;
  if constexpr (driver_traits<D>::copies_boxes && !driver_traits<D>::moves_memory) {
    using end_t = decltype(copy_end_of(region<D>{}));
    return {
        &end_type<end_t>,
        [](void* buffer, void* end) noexcept {
          *static_cast<end_t*>(end) = copy_end_of(internals::of(*static_cast<Buffer*>(buffer)));
        },
        [](void* buffer, const handover& range, bool aside, void (*enqueue)(void*), void* context) {
          const region<D> whole = internals::of(*static_cast<Buffer*>(buffer));
          const region<D> part = whole.template part<std::byte>(range.offset, range.bytes);
          if (aside) {
            const guard held = claim_aside(part, range.mode, claim_kind::source);
            return enqueue(context);
          }
          driver_traits<D>::check_queue(whole.target->owner.driver);
          copy_claim<D> held{part, range.mode, claim_kind::source};
          held.enqueued();
          enqueue(context);
          held.finish();
        },
        [](void* buffer) { static_cast<Buffer*>(buffer)->policy().fence_loans(); }};
  } else {
    return {};
  }
}

/// A stack of boxes as one copy. Where each is a single row, the stack's planes are its rows.
inline box_copy copy_of(const strided_box& box, const box_stack& stack, bool pull) noexcept {
  const bool stack_of_rows = box.rows == 1 && stack.count != 1;
  const auto place = [&](std::size_t offset, std::size_t row_pitch, std::size_t plane_pitch) {
    return stack_of_rows ? box_place{offset, plane_pitch}
                         : box_place{offset, row_pitch, plane_pitch};
  };
  const box_place array = place(box.array_offset, box.array_pitch, stack.array_pitch);
  const box_place slot = place(box.slot_offset, box.slot_pitch, stack.slot_pitch);
  return {pull ? slot : array, pull ? array : slot, box.row_bytes,
          stack_of_rows ? stack.count : box.rows, stack_of_rows ? 1 : stack.count};
}

/// Adds a copy to `boxes`, as a further row or plane of an earlier one if it can be.
inline void add_box(std::vector<box_copy>& boxes, const box_copy& next) {
  if (next.planes != 1) return boxes.push_back(next);
  // A plane of a tile whose halo leaves the array is several boxes, so look back that far.
  constexpr std::size_t look_back = 32;
  for (std::size_t back = 1; back <= std::min(boxes.size(), look_back); ++back) {
    box_copy joined = boxes[boxes.size() - back];
    const bool as_row = next.rows == 1 && joined.planes == 1;
    std::size_t& count = as_row ? joined.rows : joined.planes;
    const auto continues = [&](box_place& side, const box_place& added) {
      std::size_t& pitch = as_row ? side.row_pitch : side.plane_pitch;
      if (added.offset <= side.offset || (!as_row && added.row_pitch != side.row_pitch))
        return false;
      if (count == 1) pitch = added.offset - side.offset;
      const std::size_t least = as_row ? next.row_bytes : next.rows * side.row_pitch;
      return pitch >= least && added.offset == side.offset + count * pitch;
    };
    if (joined.row_bytes != next.row_bytes || (!as_row && joined.rows != next.rows) ||
        !continues(joined.to, next.to) || !continues(joined.from, next.from)) {
      continue;
    }
    ++count;
    if (!joined.has_regular_planes()) continue;
    boxes[boxes.size() - back] = joined;
    return;
  }
  boxes.push_back(next);
}

}  // namespace seam::detail
