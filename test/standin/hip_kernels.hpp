#pragma once

#include <array>
#include <cstring>
#include <string_view>

#include "simulator.hpp"

// What the library's run-time compiled kernels do, for a runtime that cannot compile them.
namespace standin::gpu {

/// Reads a launch's arguments, which live only as long as the call, and returns its work.
using kernel = work (*)(void** arguments, unsigned groups, unsigned threads);

template <class T>
T argument(void** arguments, int index) {
  T value;
  std::memcpy(&value, arguments[index], sizeof value);
  return value;
}

inline void require_reachable(const void* address) {
  if (settings().pageable_access || locate(address).where != space::pageable) return;
  misuse("a kernel is given malloc memory on a device without pageable access");
}

inline work copy_kernel(void** arguments, unsigned /*groups*/, unsigned /*threads*/) {
  auto* to = argument<std::byte*>(arguments, 0);
  const auto* from = argument<const std::byte*>(arguments, 1);
  const auto bytes = argument<std::size_t>(arguments, 2);
  require_reachable(to);
  require_reachable(from);
  return [=] { std::memcpy(to, from, bytes); };
}

inline work copy_box_kernel(void** arguments, unsigned /*groups*/, unsigned /*threads*/) {
  struct place {
    std::size_t offset, row_pitch, plane_pitch;
  };
  struct shape {
    place to, from;
    std::size_t row_bytes, rows, planes;
  };
  auto* to = argument<std::byte*>(arguments, 0);
  const auto* from = argument<const std::byte*>(arguments, 1);
  const auto box = argument<shape>(arguments, 2);
  require_reachable(to);
  require_reachable(from);
  return [=] {
    for (std::size_t i = 0; i < box.rows * box.planes; ++i) {
      const auto start = [&](const place& side) {
        return side.offset + i / box.rows * side.plane_pitch + i % box.rows * side.row_pitch;
      };
      std::memcpy(to + start(box.to), from + start(box.from), box.row_bytes);
    }
  };
}

inline work fill_kernel(void** arguments, unsigned /*groups*/, unsigned /*threads*/) {
  auto* to = argument<std::byte*>(arguments, 0);
  const auto count = argument<std::size_t>(arguments, 1);
  const auto period = argument<std::size_t>(arguments, 2);
  const auto width = argument<std::size_t>(arguments, 3);
  const auto piece = argument<std::array<std::byte, 256>>(arguments, 4);
  require_reachable(to);
  return [=] {
    for (std::size_t i = 0; i < count; ++i) std::memcpy(to + period * i, piece.data(), width);
  };
}

inline kernel find_kernel(std::string_view name) {
  if (name == "seam_copy_blocks") return block_kernel;
  if (name == "seam_fill") return fill_kernel;
  if (name == "seam_copy_box") return copy_box_kernel;
  return name == "seam_copy" ? copy_kernel : nullptr;
}

}  // namespace standin::gpu
