#pragma once

#if defined(_WIN32)
#error "seam: cuda_gdr and MPI need POSIX"
#endif

#include <cstdint>
#include <optional>

#include <sys/statvfs.h>
#include <unistd.h>

namespace seam::detail {

inline void close_descriptor(int descriptor) noexcept { ::close(descriptor); }

/// The bytes that are free in the file system at `path`; nothing if it is absent or has no limit.
inline std::optional<std::uint64_t> free_space(const char* path) noexcept {
  struct statvfs space{};
  if (::statvfs(path, &space) != 0 || space.f_blocks == 0) return std::nullopt;
  return std::uint64_t{space.f_bavail} * space.f_frsize;
}

}  // namespace seam::detail
