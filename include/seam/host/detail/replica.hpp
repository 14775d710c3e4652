#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <string>

#include <seam/core/driver.hpp>
#include <seam/core/error.hpp>
#include <seam/core/size.hpp>
#include <seam/host/detail/api_handle.hpp>

namespace seam::detail {

/// What to ask of an allocator that aligns to `runtime_alignment` only.
inline std::size_t padded_size(const allocation_request& request) noexcept {
  return request.bytes + (request.alignment > runtime_alignment ? request.alignment : 0);
}

inline std::byte* aligned_up(std::byte* address, std::size_t alignment) noexcept {
  return address + (round_up(address_of(address), alignment) - address_of(address));
}

/// One allocation of a CUDA or HIP policy, and whatever storage it owns. The storage functions need
/// a scope.
template <stream_api Api>
struct replica {
  std::byte* device = nullptr;
  std::byte* host = nullptr;  ///< Null where every map takes a window.
  std::size_t alignment = 1;
  bool pinned = false;  ///< Whether the copy engines reach `host` directly.

  /// Whether both sides use the same bytes, so that nothing is ever copied.
  [[nodiscard]] bool aliased() const noexcept { return host == device; }

  void add_device_storage(const typename Api::place& place, const allocation_request& request) {
    device_storage_ = {place, Api::allocate_device(padded_size(request))};
    device = aligned_up(device_storage_.get(), request.alignment);
  }

  void add_pinned_storage(const typename Api::place& place, const allocation_request& request) {
    pinned_storage_ = {place, Api::allocate_pinned(padded_size(request))};
    host = aligned_up(pinned_storage_.get(), request.alignment);
    pinned = true;
  }

  void add_pageable_storage(std::size_t bytes, std::size_t boundary) {
    const std::align_val_t aligned{boundary};
    host = static_cast<std::byte*>(::operator new(bytes, aligned, std::nothrow));
    if (host == nullptr) {
      throw out_of_memory{"the host has no " + std::to_string(bytes) +
                          " bytes left; free some, or keep the data in a seam::buffer"};
    }
    pageable_storage_ = {host, free_aligned{aligned}};
  }

  /// Leaves the pageable storage to the operating system.
  void abandon() noexcept { static_cast<void>(pageable_storage_.release()); }

 private:
  struct free_aligned {
    std::align_val_t boundary;
    void operator()(std::byte* memory) const noexcept { ::operator delete(memory, boundary); }
  };

  owned_device_memory<Api> device_storage_;
  owned_pinned_memory<Api> pinned_storage_;
  std::unique_ptr<std::byte, free_aligned> pageable_storage_;
};

}  // namespace seam::detail
