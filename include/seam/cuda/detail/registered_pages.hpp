#pragma once

#include <cstddef>
#include <map>
#include <mutex>

#include <cuda_runtime_api.h>

#include <seam/cuda/detail/check.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/platform/fork.hpp>
#include <seam/platform/pages.hpp>
#include <seam/platform/process_wide.hpp>
#include <seam/platform/touched_pages.hpp>

namespace seam::detail {

/// Large pinned allocations. Mapping the pages, touching them on several threads and registering
/// them is several times as fast as `cudaHostAlloc`.
class registered_pages {
 public:
  static constexpr std::size_t least_bytes = std::size_t{8} << 20U;

  /// Null if `cudaHostAlloc` has to serve. Needs a scope.
  [[nodiscard]] static std::byte* allocate(std::size_t bytes) {
    if (!can_map_pages || bytes < least_bytes || !devices_use_host_addresses()) return nullptr;
    std::byte* const start = map_touched_pages(bytes);
    if (start == nullptr) return nullptr;
    // It is noted first, because undoing a registration would wait for the device.
    if (!failure_of([&] { note(start, bytes); })) {
      constexpr unsigned flags = cudaHostRegisterPortable | cudaHostRegisterMapped;
      if (cudaHostRegister(start, bytes, flags) == cudaSuccess) return start;
      static_cast<void>(cudaGetLastError());
      take(start);
    }
    unmap_pages(start, bytes);
    return nullptr;
  }

  /// Returns false if `start` is not from `allocate`. It waits for the device, and needs a scope.
  static bool free(std::byte* start) {
    const auto noted = take(start);
    if (noted.empty()) return false;
    const auto [bytes, made_in] = noted.mapped();
    if (made_in.inherited()) return true;  // A forked child may have other pages there by now.
    const cudaError_t code = cudaHostUnregister(start);
    if (code == cudaSuccess) {
      unmap_pages(start, bytes);
    } else {
      discard_pages(start, bytes);  // CUDA might take new memory at this address for pinned.
    }
    check_cuda(code, "cudaHostUnregister");
    return true;
  }

 private:
  struct entry {
    std::size_t bytes;
    process_stamp made_in{};
  };
  using by_start = std::map<std::byte*, entry>;

  // One for the process, because a library may free what another has allocated.
  struct list {
    static constexpr const char* name = "registered pages";
    std::mutex mutex;
    by_start all;
  };

  static void note(std::byte* start, std::size_t bytes) {
    list& known = process_wide<list>();
    const std::lock_guard lock{known.mutex};
    known.all.insert_or_assign(start, entry{bytes});
  }

  static by_start::node_type take(std::byte* start) noexcept {
    list& known = process_wide<list>();
    const std::lock_guard lock{known.mutex};
    return known.all.extract(start);
  }

  /// Kernels are given the host's address. For registered memory, that is theirs only if every
  /// device says so.
  static bool devices_use_host_addresses() {
    int count = 0;
    check_cuda(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
    for (int device = 0; device < count; ++device) {
      int same = 0;
      check_cuda(
          cudaDeviceGetAttribute(&same, cudaDevAttrCanUseHostPointerForRegisteredMem, device),
          "cudaDeviceGetAttribute");
      if (same == 0) return false;
    }
    return true;
  }
};

}  // namespace seam::detail
