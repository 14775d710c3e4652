#pragma once

#include <cstddef>

#include <seam/channel/detail/reusable.hpp>
#include <seam/runtime/detail/api_handle.hpp>

namespace seam {

/// Memory of a `stream_api`, which this allocates and frees. A free would wait for the kernel of a
/// `channel`, so beside one the memory serves later allocations of this type instead. All work on
/// it must therefore be over before it is destroyed.
template <class Api, std::byte* (*Allocate)(std::size_t), void (*Free)(std::byte*)>
class api_allocation {
 public:
  /// Owns nothing.
  api_allocation() = default;

  /// At least `bytes`, which must not be 0. Needs a scope of `place`.
  /// @throws out_of_memory, error
  api_allocation(const typename Api::place& place, std::size_t bytes)
      : memory_{{place}, bytes, [&](std::size_t size) { return handle{place, Allocate(size)}; }} {}

  /// The address, or null.
  [[nodiscard]] std::byte* get() const noexcept { return memory_.get().get(); }

 private:
  using handle = detail::api_handle<Api, std::byte*, Free>;

  /// A type of this class's own, so that memory from another `Allocate` is never taken.
  struct origin {
    typename Api::place place;

    bool operator==(const origin&) const = default;
  };

  detail::reusable<handle, origin> memory_;
};

/// An allocation of device memory.
template <class Api>
using device_allocation = api_allocation<Api, &Api::allocate_device, &Api::free_device>;
/// An allocation of pinned memory.
template <class Api>
using pinned_allocation = api_allocation<Api, &Api::allocate_pinned, &Api::free_pinned>;

}  // namespace seam
