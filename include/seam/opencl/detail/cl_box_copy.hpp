#pragma once

#include <array>
#include <cstddef>
#include <span>

#include <seam/opencl/detail/cl_api.hpp>
#include <seam/opencl/detail/cl_flags.hpp>
#include <seam/opencl/detail/cl_queue.hpp>
#include <seam/shape/box_copy.hpp>

// Copies between any two allocations of one context: buffers, SVM, or one of each.
namespace seam::detail {

/// One side of such a copy.
struct cl_copy_end {
  const cl_queue* queue = nullptr;
  cl_mem buffer = nullptr;
  std::byte* pointer = nullptr;  // If there is no buffer.
  std::size_t offset = 0;
  std::size_t bytes = 0;   // Of the SVM block, if `pointer` is what clSVMAlloc returned.
  cl_mem_flags flags = 0;  // What kernels may do with the SVM.
  bool aside = false;      // No work is pending on the bytes, and the copy is to be over on return.

  /// A buffer on the address that clSVMAlloc returned is that same memory.
  [[nodiscard]] bool can_be_a_buffer() const noexcept { return buffer != nullptr || bytes != 0; }
};

/// `end` as a buffer of at least `bytes`.
inline cl::Buffer cl_as_buffer(const cl_copy_end& end, std::size_t bytes) {
  if (end.buffer != nullptr) {
    cl_check(clRetainMemObject(end.buffer), "clRetainMemObject");
    return cl::Buffer{end.buffer};
  }
  cl_int code = CL_SUCCESS;
  cl::Buffer view{clCreateBuffer(end.queue->context(), CL_MEM_USE_HOST_PTR | end.flags, bytes,
                                 end.pointer, &code)};
  cl_check(code, "clCreateBuffer");
  return view;
}

inline constexpr const char* cl_overlap_message =
    "the two ranges of a copy overlap; go through another buffer";

inline void cl_copy_run(cl_command_queue queue, cl_mem to, std::size_t to_offset, cl_mem from,
                        std::size_t from_offset, std::size_t bytes) {
  const cl_int code =
      clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, bytes, 0, nullptr, nullptr);
  require(code != CL_MEM_COPY_OVERLAP, cl_overlap_message);
  cl_check(code, "clEnqueueCopyBuffer");
}

/// Whether the row or the plane in which a box ends lies whole in its buffer. NVIDIA's runtime
/// refuses a rectangular copy otherwise, though all the bytes to be copied are there.
inline bool cl_ends_whole(cl_mem buffer, const box_place& side, const box_copy& box) {
  const auto bytes = cl_memory_property<std::size_t>(buffer, CL_MEM_SIZE);
  const bool one_plane = box.planes == 1;
  const std::size_t pitch = one_plane ? side.row_pitch : side.plane_pitch;
  return side.offset / pitch + (one_plane ? box.rows : box.planes) <= bytes / pitch;
}

/// Whether the two sides of `box` have a byte in common, as they may if two policies have adopted
/// one buffer. NVIDIA's runtime makes no such check for a rectangle.
inline bool cl_sides_overlap(cl_mem to, cl_mem from, const box_copy& box) {
  const auto whole = [](cl_mem buffer) {
    auto* const parent = cl_memory_property<cl_mem>(buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
    return parent != nullptr ? parent : buffer;
  };
  if (whole(to) != whole(from)) return false;
  const auto to_base = cl_memory_property<std::size_t>(to, CL_MEM_OFFSET);
  const auto from_base = cl_memory_property<std::size_t>(from, CL_MEM_OFFSET);
  const auto row = [&](std::size_t index) { return box.moved(index / box.rows, index % box.rows); };
  const std::size_t rows = box.rows * box.planes;
  // The rows of each side ascend, so the lower of two rows that are apart can meet no later one.
  for (std::size_t to_row = 0, from_row = 0; to_row < rows && from_row < rows;) {
    const std::size_t target = to_base + row(to_row).to.offset;
    const std::size_t source = from_base + row(from_row).from.offset;
    if (target < source + box.row_bytes && source < target + box.row_bytes) return true;
    ++(target < source ? to_row : from_row);
  }
  return false;
}

/// False if the runtime refuses the copy for an overlap that is not there. Runtimes only estimate
/// overlap: PoCL 3.1 refuses some boxes that are far apart, and the check that the OpenCL
/// specification suggests refuses some whose rows interleave.
inline bool cl_try_rectangle(cl_command_queue queue, cl_mem to, cl_mem from, const box_copy& box) {
  const auto plane_pitch = [&](const box_place& side) {
    return box.planes != 1 ? side.plane_pitch : 0;
  };
  const auto origin = [&](const box_place& side) {
    const std::size_t plane = box.planes != 1 ? side.offset / side.plane_pitch : 0;
    const std::size_t rest = side.offset - plane * side.plane_pitch;
    return std::array{rest % side.row_pitch, rest / side.row_pitch, plane};
  };
  const std::size_t size[3]{box.row_bytes, box.rows, box.planes};
  const cl_int code = clEnqueueCopyBufferRect(
      queue, from, to, origin(box.from).data(), origin(box.to).data(), size, box.from.row_pitch,
      plane_pitch(box.from), box.to.row_pitch, plane_pitch(box.to), 0, nullptr, nullptr);
  if (code == CL_MEM_COPY_OVERLAP) return false;
  cl_check(code, "clEnqueueCopyBufferRect");
  return true;
}

/// Within one buffer, a rectangular copy needs the same pitches on both sides.
inline void cl_copy_box(cl_command_queue queue, cl_mem to, cl_mem from, const box_copy& box) {
  const auto copy = [&](const box_copy& part) { cl_copy_box(queue, to, from, part); };
  if (box.rows == 1 || (to == from && box.to.row_pitch != box.from.row_pitch)) {
    return box.for_each_row([&](std::size_t target, std::size_t source) {
      cl_copy_run(queue, to, target, from, source, box.row_bytes);
    });
  }
  const bool one_plane = box.planes == 1;
  if (!box.has_regular_planes() ||
      (!one_plane && to == from && box.to.plane_pitch != box.from.plane_pitch)) {
    return box.for_each_plane(copy);
  }
  const bool ends_whole = cl_ends_whole(to, box.to, box) && cl_ends_whole(from, box.from, box);
  if (ends_whole && cl_try_rectangle(queue, to, from, box)) return;
  // A last row or plane that is not whole goes by itself. A refused box goes in halves, at worst
  // down to single rows, whose overlap every runtime judges exactly.
  const std::size_t count = one_plane ? box.rows : box.planes;
  const std::size_t cut = ends_whole ? count / 2 : count - 1;
  box_copy first = box;
  box_copy second = one_plane ? box.moved(0, cut) : box.moved(cut, 0);
  (one_plane ? first.rows : first.planes) = cut;
  (one_plane ? second.rows : second.planes) = count - cut;
  copy(first);
  copy(second);
}

inline void cl_copy_boxes(cl_command_queue queue, const cl_copy_end& to, const cl_copy_end& from,
                          std::span<const box_copy> boxes) {
#if CL_HPP_TARGET_OPENCL_VERSION >= 200
  const bool one_run = boxes.size() == 1 && boxes[0].rows == 1;
  if (to.buffer == nullptr && from.buffer == nullptr &&
      (one_run || !to.can_be_a_buffer() || !from.can_be_a_buffer())) {
    for (const box_copy& each : boxes) {
      each.for_each_row([&](std::size_t target, std::size_t source) {
        cl_check(clEnqueueSVMMemcpy(queue, CL_FALSE, to.pointer + to.offset + target,
                                    from.pointer + from.offset + source, each.row_bytes, 0, nullptr,
                                    nullptr),
                 "clEnqueueSVMMemcpy");
      });
    }
    return;
  }
#endif
  // One command must not use two buffers on the same memory.
  const bool one_block = to.buffer == from.buffer && to.pointer == from.pointer;
  const cl::Buffer target = cl_as_buffer(to, to.bytes);
  const cl::Buffer source = one_block ? cl::Buffer{} : cl_as_buffer(from, from.bytes);
  for (box_copy each : boxes) {
    each.to.offset += to.offset;
    each.from.offset += from.offset;
    auto* const read = one_block ? target() : source();
    require(each.rows * each.planes == 1 || !cl_sides_overlap(target(), read, each),
            cl_overlap_message);
    cl_copy_box(queue, target(), read, each);
  }
}

}  // namespace seam::detail
