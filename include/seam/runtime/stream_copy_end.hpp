#pragma once

#include <cstddef>

#include <seam/runtime/stream_api.hpp>

namespace seam {

template <stream_api Api>
class stream_queue;

/// What kind of memory one side of a copy between two policies is.
enum class copy_end_kind : unsigned char {
  device,  ///< The device's, or managed.
  pinned,  ///< Pinned host memory.
  alias,   ///< Ordinary host memory that kernels can use.
};

/// One side of a copy between CUDA or HIP policies: what their `copy_end` returns.
template <stream_api Api>
struct stream_copy_end {
  stream_queue<Api>* queue = nullptr;          ///< The driver whose memory it is.
  std::byte* start = nullptr;                  ///< The allocation's address for kernels.
  copy_end_kind kind = copy_end_kind::device;  ///< Where it lies.
  std::size_t offset = 0;                      ///< In bytes, from `start`.
  /// The library sets this if no work is pending on the bytes. The copy then leaves the policy's
  /// stream alone, and is over on return.
  bool aside = false;

  /// The first byte.
  [[nodiscard]] std::byte* address() const noexcept { return start + offset; }
};

}  // namespace seam
