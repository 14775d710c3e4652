#pragma once

#include <cstddef>

#include <seam/platform/cpu.hpp>
#include <seam/transfer/staging_options.hpp>

namespace seam {

/// The settings that the CUDA and HIP policies have in common.
struct stream_options {
  /// A container's block of at least this many bytes is pinned. That costs about a millisecond
  /// once, and lets every loan move it at the speed of the link.
  std::size_t pin_from = std::size_t{64} << 10;
  /// How many bytes of idle staging buffers are kept when a `map` needs one of a new size.
  std::size_t window_cache = std::size_t{256} << 20;
  /// A copy of up to this many bytes into pageable memory goes through pinned memory on the calling
  /// thread, which beats the runtime's own way while it fits the core's cache.
  std::size_t bounce_up_to = detail::core_cache_bytes() / 4;
  /// The settings of the default engine, which also carries large copies of pageable memory.
  staging_options staging{};
};

}  // namespace seam
