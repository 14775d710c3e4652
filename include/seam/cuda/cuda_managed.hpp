#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <cuda_runtime_api.h>

#include <seam/cuda/cuda_api.hpp>
#include <seam/memory/driver.hpp>
#include <seam/runtime/api_allocation.hpp>
#include <seam/runtime/stream_driver.hpp>
#include <seam/runtime/stream_policy.hpp>

namespace seam {

/// The driver of `cuda_managed`. It uses only public parts, so it is a model for other policies.
class cuda_managed_driver : public stream_driver<cuda_api> {
  /// @cond INTERNAL
  static std::byte* allocate_managed(std::size_t bytes) {
    void* start = nullptr;
    cuda_api::check(cudaMallocManaged(&start, bytes), "cudaMallocManaged", bytes);
    return static_cast<std::byte*>(start);
  }

 public:
  struct memory {
    api_allocation<cuda_api, &allocate_managed, &cuda_api::free_device> storage;
    std::byte* start = nullptr;
  };

  static constexpr bool splittable = true;

  cuda_managed_driver(const stream_choice<cuda_api>& choice, const stream_options& options)
      : stream_driver{choice, options} {
    if (cuda_api::properties(place()).concurrentManagedAccess != 0) return;
    throw unsupported{
        "on this device the host cannot touch managed memory while any kernel runs; use "
        "cuda_device"};
  }

  [[nodiscard]] backend_info describe() const {
    return {"cuda_managed", cuda_api::device_name(place()), "managed",
            "the guards prefetch the pages to their new owner"};
  }

  [[nodiscard]] memory allocate(const allocation_request& request) const {
    const auto inside = enter();
    std::size_t room = request.bytes + (request.alignment > 256 ? request.alignment : 0);
    memory made{{place(), room}};
    void* base = made.storage.get();
    made.start = static_cast<std::byte*>(std::align(request.alignment, request.bytes, base, room));
    return made;
  }

  static void deallocate(memory& freed) noexcept { freed = {}; }
  static std::byte* device(memory& of) noexcept { return of.start; }
  stream_copy_end<cuda_api> copy_end(memory& of) noexcept { return {this, of.start}; }

  /// The work that conflicts is over, so the pages need not queue behind the user's other kernels.
  std::byte* to_host(memory& of, const handover& change) const {
    if (worth_prefetching(change)) {
      prefetch(of, change, cudaCpuDeviceId, private_queue());
      drain(private_queue());
    }
    return of.start + change.offset;
  }

  void to_device(memory& of, const handover& change) const {
    if (worth_prefetching(change) && !change.aside && !is_capturing(queue()))
      prefetch(of, change, place().device, queue());
  }

  static bool shows_own_bytes(memory& /*of*/, const handover& /*change*/,
                              std::uint64_t /*owner*/) noexcept {
    return true;
  }

  bool write(memory& to, std::size_t offset, std::span<const std::byte> from, bool idle) {
    upload(to.start + offset, from, idle);
    return true;
  }

  void read(memory& from, std::size_t offset, std::span<std::byte> into, bool idle) {
    download_or_bounce(into, from.start + offset, idle);
  }

  void copy(memory& to, std::size_t to_offset, memory& from, std::size_t from_offset,
            std::size_t bytes) const {
    enqueue_copy(to.start + to_offset, from.start + from_offset, bytes);
  }

  void fill(memory& to, std::size_t offset, std::size_t bytes, std::span<const std::byte> pattern) {
    enqueue_fill(to.start + offset, bytes, pattern);
  }
  /// @endcond

 private:
  /// One page fault moves 64 KiB.
  static bool worth_prefetching(const handover& change) noexcept {
    return change.cause == handover_cause::guard && change.bytes > (std::size_t{64} << 10);
  }

  void prefetch(memory& of, const handover& range, int target, cudaStream_t on) const {
    const auto inside = enter();
    cuda_api::prefetch(of.start + range.offset, range.bytes, target, on);
  }
};

/// Managed memory: host and kernels use the same addresses, and the pages follow their owner. A
/// guard prefetches its range, which is about twice as fast as letting each page fault.
///
/// Ranges of up to 64 KiB are left to page faults. The policy takes no existing memory, so
/// `shared_array` and `buffer::wrap` do not compile on it.
///
/// The device must let the host touch managed memory while kernels run (`concurrentManagedAccess`).
/// Where it does not, as on Windows, opening the policy throws `unsupported`.
class cuda_managed : public stream_policy<cuda_managed, cuda_managed_driver, stream_options> {
 public:
  using stream_policy::stream_policy;
};

static_assert(pointer_backend<cuda_managed> && splittable_backend<cuda_managed>);

}  // namespace seam
