#pragma once

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include <cuda_runtime_api.h>

#include <seam/cuda/cuda_api.hpp>
#include <seam/cuda/detail/check.hpp>
#include <seam/runtime/api_allocation.hpp>
#include <seam/runtime/detail/api_handle.hpp>
#include <seam/runtime/detail/pinned_channel.hpp>
#include <seam/runtime/detail/registrations.hpp>
#include <seam/runtime/detail/replicating_driver.hpp>
#include <seam/runtime/stream_options.hpp>

namespace seam::detail {

class cuda_pinned_driver : public replicating_driver<cuda_api> {
 public:
  cuda_pinned_driver(const stream_choice<cuda_api>& choice, const stream_options& options)
      : replicating_driver{choice, options} {
    never_stage();
  }

  /// With unified addressing, kernels know pinned memory by the host's address.
  [[nodiscard]] memory allocate(const allocation_request& request) {
    const auto inside = enter();
    memory made;
    made.add_pinned_storage(place(), request);
    made.device = made.host;
    return made;
  }

  [[nodiscard]] memory adopt(const allocation_request& request, void* existing) {
    memory made = adopted_part(request, existing);
    if (request.home == side::device) return made;
    const auto inside = enter();
    if (!made.pinned) {
      std::optional held = keep_pinned<cuda_api>(place(), {made.host, request.bytes});
      if (!held) {
        // Kernels reach no range that spans several registrations, so they get a copy.
        made.add_device_storage(place(), request);
        return made;
      }
      made.registration = *std::move(held);
      made.pinned = true;
    }
    // Where the device knows these bytes by another address, the guards' copies are harmless.
    void* seen = nullptr;
    check_cuda(cudaHostGetDevicePointer(&seen, existing, 0), "cudaHostGetDevicePointer");
    made.device = static_cast<std::byte*>(seen);
    return made;
  }

  [[nodiscard]] channel_memory allocate_channel(const channel_layout& layout) const {
    const auto inside = enter();
    reserve_streams<cuda_api>(place());
    return pinned_channel<pinned_allocation<cuda_api>>(place(), layout);
  }

  void copy(memory& to, std::size_t to_offset, memory& from, std::size_t from_offset,
            std::size_t bytes) {
    const auto inside = enter();
    relay_box(to.device, from.device, {{to_offset}, {from_offset}, bytes}, queue());
  }

  void copy_boxes(const stream_copy_end<cuda_api>& to, const stream_copy_end<cuda_api>& from,
                  std::span<const box_copy> boxes) {
    // The relay is the stream's, and a copy that is made aside may block.
    if (to.aside || to.kind == copy_end_kind::device || from.kind == copy_end_kind::device) {
      return replicating_driver::copy_boxes(to, from, boxes);
    }
    in_both_orders(to, from, [&](cudaStream_t on) {
      for (const box_copy& each : boxes) relay_box(to.address(), from.address(), each, on);
    });
  }

  void copy_blocks(const stream_copy_end<cuda_api>& to, const stream_copy_end<cuda_api>& from,
                   const block_copy& blocks) {
    copy_blocks_of(*this, to, from, blocks);
  }

  /// The pattern is laid out on the GPU, for the reason that `relay_box` gives.
  void fill(memory& to, std::size_t offset, std::size_t bytes, std::span<const std::byte> pattern) {
    if (is_one_byte(pattern) || pattern.size() > relay_bytes) {
      return replicating_driver::fill(to, offset, bytes, pattern);
    }
    const auto inside = enter();
    const std::lock_guard lock{mutex_};
    const std::size_t step = std::min(bytes, relay_bytes - relay_bytes % pattern.size());
    enqueue_fill(relay(), step, pattern);
    for (std::size_t at = 0; at < bytes; at += step) {
      cuda_api::copy(to.device + offset + at, relay(), std::min(bytes - at, step), queue());
    }
  }

  [[nodiscard]] backend_info describe() const {
    return {"cuda_pinned", cuda_api::device_name(place()), "zero-copy",
            "kernels reach pinned host memory across the bus", 0};
  }

 private:
  static constexpr std::size_t relay_bytes = std::size_t{4} << 20U;

  /// From host to host, `cudaMemcpyAsync` blocks until the stream gets that far. By way of the GPU
  /// it does not, and it is faster too.
  void relay_box(std::byte* to, const std::byte* from, const box_copy& box, cudaStream_t on) {
    const std::lock_guard lock{mutex_};
    for_each_piece(box, relay_bytes, [&](const box_copy& piece) {
      box_copy up = piece;
      box_copy down = piece;
      up.to = down.from = {0, piece.row_bytes, piece.row_bytes * piece.rows};
      enqueue_box<cuda_api>(relay(), from, up, on);
      enqueue_box<cuda_api>(to, relay(), down, on);
    });
  }

  std::byte* relay() {
    if (relay_.get() == nullptr) relay_ = {place(), relay_bytes};
    return relay_.get();
  }

  std::mutex mutex_;  // Keeps the calls of one copy together on the stream. None of them waits.
  device_allocation<cuda_api> relay_;
};

}  // namespace seam::detail
