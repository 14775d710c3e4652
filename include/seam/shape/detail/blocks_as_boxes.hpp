#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <span>

#include <seam/shape/block_copy.hpp>
#include <seam/shape/box_copy.hpp>

namespace seam::detail {

/// Calls `visit` with all the blocks, a few at a time, each as a box of one row.
template <std::invocable<std::span<const box_copy>> Visit>
void as_boxes(const block_copy& blocks, Visit visit) {
  std::array<box_copy, 128> boxes;
  std::size_t count = 0;
  blocks.for_each_block([&](std::size_t to, std::size_t from) {
    boxes[count++] = {{to}, {from}, blocks.block_bytes};
    if (count != boxes.size()) return;
    visit(std::span<const box_copy>{boxes});
    count = 0;
  });
  if (count != 0) visit(std::span<const box_copy>{boxes.data(), count});
}

}  // namespace seam::detail
