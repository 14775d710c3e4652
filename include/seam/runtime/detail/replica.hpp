#pragma once

#include <cstddef>
#include <memory>

#include <seam/memory/detail/heap_storage.hpp>
#include <seam/memory/driver.hpp>
#include <seam/runtime/api_allocation.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// The alignment that CUDA and HIP promise for device and pinned memory alike.
inline constexpr std::size_t runtime_alignment = 256;

/// What to ask of an allocator that aligns to `runtime_alignment` only.
inline std::size_t padded_size(const allocation_request& request) noexcept {
  return request.bytes + (request.alignment > runtime_alignment ? request.alignment : 0);
}

/// One allocation of a CUDA or HIP policy, and whatever storage it owns. The storage functions need
/// a scope.
template <stream_api Api>
struct replica {
  std::byte* device = nullptr;
  std::byte* host = nullptr;  ///< Null where every map takes a staging buffer.
  std::size_t alignment = 1;
  bool shared = false;  ///< Whether it is the user's, who may pin a part of it at any time.
  bool pinned = false;  ///< Whether the copy engines reach `host` directly.
  std::shared_ptr<void> registration;  ///< Keeps the user's memory pinned, if seam has pinned it.

  /// Whether both sides use the same bytes, so that nothing is ever copied.
  [[nodiscard]] bool aliased() const noexcept { return host == device; }

  void add_device_storage(const typename Api::place& place, const allocation_request& request) {
    device_storage_ = {place, padded_size(request)};
    device = aligned_up(device_storage_.get(), request.alignment);
  }

  void add_pinned_storage(const typename Api::place& place, const allocation_request& request) {
    pinned_storage_ = {place, padded_size(request)};
    host = aligned_up(pinned_storage_.get(), request.alignment);
    pinned = true;
  }

  void add_pageable_storage(std::size_t bytes, std::size_t boundary) {
    host = allocate_on_heap(bytes, boundary);
    pageable_storage_ = {host, free_on_heap{boundary}};
  }

  /// Leaves the pageable storage to the operating system.
  void abandon() noexcept {
    static_cast<void>(pageable_storage_.release());  // NOLINT(bugprone-unused-return-value)
  }

 private:
  device_allocation<Api> device_storage_;
  pinned_allocation<Api> pinned_storage_;
  std::unique_ptr<std::byte, free_on_heap> pageable_storage_;
};

}  // namespace seam::detail
