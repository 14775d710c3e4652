#pragma once

#include <cstddef>
#include <new>
#include <string>

#include <seam/memory/error.hpp>

namespace seam::detail {

[[noreturn]] inline void throw_host_exhausted(std::size_t bytes) {
  throw out_of_memory{"cannot allocate " + std::to_string(bytes) +
                      " bytes of host memory; free some or ask for less"};
}

/// @throws out_of_memory
[[nodiscard]] inline std::byte* allocate_on_heap(std::size_t bytes, std::size_t alignment) {
  void* const start = ::operator new(bytes, std::align_val_t{alignment}, std::nothrow);
  if (start == nullptr) throw_host_exhausted(bytes);
  return static_cast<std::byte*>(start);
}

/// The deleter of what `allocate_on_heap` returns.
struct free_on_heap {
  std::size_t alignment;
  void operator()(std::byte* start) const noexcept {
    ::operator delete(start, std::align_val_t{alignment});
  }
};

}  // namespace seam::detail
