#pragma once

#include <cstddef>
#include <cstdlib>

#if defined(_WIN32)
#include <malloc.h>
#endif

// Aligned memory that can be freed without knowing its alignment, as `operator delete` cannot.
namespace seam::detail {

/// Null if there is no room. `bytes` is a multiple of `alignment`.
inline void* allocate_aligned(std::size_t bytes, std::size_t alignment) noexcept {
#if defined(_WIN32)
  return ::_aligned_malloc(bytes, alignment);
#else
  return std::aligned_alloc(alignment, bytes);
#endif
}

inline void free_aligned(void* start) noexcept {
#if defined(_WIN32)
  ::_aligned_free(start);
#else
  std::free(start);
#endif
}

}  // namespace seam::detail
