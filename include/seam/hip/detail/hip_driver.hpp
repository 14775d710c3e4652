#pragma once

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include <hip/hip_runtime_api.h>

#include <seam/channel/detail/release_hold.hpp>
#include <seam/hip/detail/alias_adviser.hpp>
#include <seam/hip/detail/hip_kernels.hpp>
#include <seam/hip/detail/hip_mode.hpp>
#include <seam/hip/hip_api.hpp>
#include <seam/hip/hip_options.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/runtime/api_allocation.hpp>
#include <seam/runtime/detail/pinned_channel.hpp>
#include <seam/runtime/detail/replicating_driver.hpp>

namespace seam::detail {

/// Replication, or aliases of ordinary host memory where the device can use that.
class hip_driver : public replicating_driver<hip_api> {
  using base = replicating_driver<hip_api>;

 public:
  struct memory : base::memory {
    std::span<std::byte> coarse_grained{};
  };

  hip_driver(const stream_choice<hip_api>& choice, const hip_options& options)
      : base{choice, options.transfers},
        mode_{hip_mode::decide(options.sharing, choice.place)},
        uses_kernels_{mode_.aliases || options.always_use_kernels} {
    if (mode_.aliases) never_stage();
  }

  [[nodiscard]] memory allocate(const allocation_request& request) {
    if (!mode_.aliases) return {base::allocate(request)};
    const std::size_t page = page_bytes();  // Advice goes to whole pages only.
    const std::size_t bytes = round_up(request.bytes, page);
    const std::size_t least = bytes >= huge_page_bytes ? huge_page_bytes : page;
    memory made;
    made.add_pageable_storage(bytes, std::max(request.alignment, least));
    return alias(std::move(made), bytes);
  }

  [[nodiscard]] memory adopt(const allocation_request& request, void* existing) {
    if (!mode_.aliases || is_device_memory(existing)) return {base::adopt(request, existing)};
    memory made;
    made.host = static_cast<std::byte*>(existing);
    return alias(std::move(made), request.bytes);
  }

  [[nodiscard]] channel_memory allocate_channel(const channel_layout& layout) const {
    const auto inside = enter();
    reserve_streams<hip_api>(place());
    using allocation = api_allocation<hip_api, &allocate_coherent, &hip_api::free_pinned>;
    return pinned_channel<allocation>(place(), layout);
  }

  /// `hipFree` waits for the device, and programs come to rely on that, so an alias waits too.
  /// Beside a channel's kernel it cannot, and only the work of its own loans is known to be over.
  void deallocate(memory& freed) noexcept {
    if (freed.aliased() && runtimes_closed()) {
      freed.abandon();  // A kernel may still be using it, and there is no way left to wait.
    } else if (freed.aliased()) {
      insist_on([&] {
        const auto inside = enter();
        unless_held([] { check_hip(hipDeviceSynchronize(), "hipDeviceSynchronize"); });
        alias_adviser::undo(freed.coarse_grained, place().device);
      });
    }
    base::deallocate(freed);
  }

  void copy(memory& to, std::size_t to_offset, memory& from, std::size_t from_offset,
            std::size_t bytes) {
    if (!uses_kernels_) return base::copy(to, to_offset, from, from_offset, bytes);
    const auto inside = enter();
    kernels().copy(to.device + to_offset, from.device + from_offset, bytes, queue());
  }

  void copy_boxes(const stream_copy_end<hip_api>& to, const stream_copy_end<hip_api>& from,
                  std::span<const box_copy> boxes) {
    const bool alias = to.kind == copy_end_kind::alias || from.kind == copy_end_kind::alias;
    if (!uses_kernels_ && !alias) return base::copy_boxes(to, from, boxes);
    in_both_orders(to, from, [&](hipStream_t on) {
      for (const box_copy& each : boxes) kernels().copy(to.address(), from.address(), each, on);
    });
  }

  void copy_blocks(const stream_copy_end<hip_api>& to, const stream_copy_end<hip_api>& from,
                   const block_copy& blocks) {
    copy_blocks_of(*this, to, from, blocks);
  }

  void fill(memory& to, std::size_t offset, std::size_t bytes, std::span<const std::byte> pattern) {
    if (!uses_kernels_) return base::fill(to, offset, bytes, pattern);
    const auto inside = enter();
    kernels().fill(to.device + offset, bytes, pattern, queue());
  }

  [[nodiscard]] bool aliases() const noexcept { return mode_.aliases; }
  [[nodiscard]] hip_advice advice() const { return adviser_.outcome(); }

  [[nodiscard]] backend_info describe() const {
    return {"hip_unified", hip_api::device_name(place()),
            mode_.aliases ? "zero-copy" : "replicated", mode_.reason,
            mode_.aliases ? 0 : hip_api::device_bytes(place())};
  }

 private:
  /// Coherent, whatever `HIP_HOST_COHERENT` says: other memory is shared only between kernels.
  static std::byte* allocate_coherent(std::size_t bytes) {
    constexpr unsigned flags = hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent;
    void* start = nullptr;
    check_hip(hipHostMalloc(&start, bytes, flags), "hipHostMalloc", bytes);
    return static_cast<std::byte*>(start);
  }

  [[nodiscard]] bool is_device_memory(const void* address) const {
    const auto inside = enter();
    return hip_api::kind_of(address, 1) == memory_kind::device;
  }

  memory alias(memory made, std::size_t bytes) {
    const auto inside = enter();
    made.device = made.host;
    made.coarse_grained = adviser_.advise({made.host, bytes}, place().device);
    return made;
  }

  /// Compiled at the first use, which takes a fraction of a second.
  const hip_kernels& kernels() {
    const std::lock_guard lock{mutex_};
    if (kernels_) return *kernels_;
    run_or_refuse(
        "loading this policy's fill and copy kernels would wait for a channel's kernel; fill a "
        "buffer of this policy once before device_end() is called",
        [&] { kernels_.emplace(place()); });
    return *kernels_;
  }

  hip_mode mode_;
  bool uses_kernels_;
  alias_adviser adviser_;
  std::mutex mutex_;
  std::optional<hip_kernels> kernels_;
};

}  // namespace seam::detail
