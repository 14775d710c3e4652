#pragma once

#include <cstdint>

#include <seam/memory/detail/array_bytes.hpp>
#include <seam/platform/descriptors.hpp>

namespace seam::detail {

/// Bytes of a file, as the pads that watch it name them through any handle. By default it is all of
/// them. A pipe, a socket or a device has none.
inline array_bytes file_bytes(const file_facts& file, std::uint64_t begin = 0,
                              std::uint64_t end = UINT64_MAX) noexcept {
  return file.regular ? array_bytes{{file.device, file.inode}, begin, end} : array_bytes{};
}

}  // namespace seam::detail
