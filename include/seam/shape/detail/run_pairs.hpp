#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <seam/shape/block_copy.hpp>
#include <seam/shape/box_copy.hpp>
#include <seam/shape/detail/box_shape.hpp>

// Matches the runs of two shapes of which one at least is a list of blocks, and cuts the copy
// between them into the commands that drivers take.
namespace seam::detail {

/// A shape's packed bytes from `first` on.
struct shape_from {
  const box_shape& shape;
  std::size_t first = 0;

  [[nodiscard]] shape_from skip(std::size_t bytes) const noexcept { return {shape, first + bytes}; }
};

/// Calls `visit(to_offset, from_offset, bytes)` for the longest runs that have no gap on either
/// side, and together are `count` bytes.
template <std::invocable<std::size_t, std::size_t, std::size_t> Visit>
void for_each_run_pair(shape_from to, shape_from from, std::size_t count, Visit&& visit) {
  to.shape.for_each_run(to.first, count, [&](std::size_t target, std::size_t at, std::size_t run) {
    const std::size_t start = from.first + (at - to.first);
    from.shape.for_each_run(start, run, [&](std::size_t source, std::size_t inner, std::size_t n) {
      visit(target + (inner - start), source, n);
    });
  });
}

/// The same runs, as `submit(std::span<const box_copy>)` of a bounded number at a time.
template <std::invocable<std::span<const box_copy>> Submit>
void for_each_run_batch(shape_from to, shape_from from, std::size_t count, Submit&& submit) {
  constexpr std::size_t most = 1024;
  std::vector<box_copy> runs;
  for_each_run_pair(to, from, count, [&](std::size_t target, std::size_t source, std::size_t n) {
    runs.push_back({{target}, {source}, n});
    if (runs.size() < most) return;
    submit(runs);
    runs.clear();
  });
  if (!runs.empty()) submit(runs);
}

/// The mean length of a run of the copy, near enough to choose a route by.
inline std::size_t mean_run_bytes(const box_shape& a, const box_shape& b) noexcept {
  return std::min(a.run_bytes(), b.run_bytes());
}

/// A command costs a few microseconds, in which the link carries some 100 KiB. From there on, DMA
/// is as fast as the copy kernel, and need not wait for the user's kernels to leave it room.
inline constexpr std::size_t long_run_across_link = std::size_t{128} << 10U;
inline constexpr std::size_t long_run_within_device = std::size_t{512} << 10U;

/// Whether a command for each run would take longer than one launch of a copy kernel.
inline bool has_many_short_runs(const box_shape& a, const box_shape& b,
                                std::size_t long_run) noexcept {
  constexpr std::size_t many = 8;
  const std::size_t run = mean_run_bytes(a, b);
  return run < long_run && std::min(a.bytes(), b.bytes()) / run >= many;
}

/// Null if the copy between the two is a `block_copy`, and otherwise the reason.
inline const char* not_a_block_copy(const box_shape& a, const box_shape& b) noexcept {
  for (const box_shape* const each : {&a, &b}) {
    if (each->blocks() == nullptr && !each->dense()) return "the copy kernel does not take a box";
    if (each->blocks() != nullptr && each->blocks()->highest() > UINT32_MAX) {
      return "the copy kernel takes only indices below 2^32";
    }
  }
  const bool unequal = a.blocks() != nullptr && b.blocks() != nullptr &&
                       a.blocks()->block_bytes() != b.blocks()->block_bytes();
  return unequal ? "the copy kernel needs blocks of one length on both sides" : nullptr;
}

/// The `block_copy` of `count` bytes, which are whole blocks of each side that is a list.
inline block_copy block_copy_of(shape_from to, shape_from from, std::size_t count) noexcept {
  const std::size_t each = (to.shape.blocks() != nullptr ? to : from).shape.blocks()->block_bytes();
  const auto place = [&](shape_from side) -> block_place {
    if (side.shape.blocks() == nullptr) return {side.shape.begin() + side.first};
    return {0, side.shape.blocks()->numbers().subspan(side.first / each, count / each)};
  };
  return {place(to), place(from), each, count / each};
}

}  // namespace seam::detail
