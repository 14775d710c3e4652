#pragma once

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <seam/platform/descriptors.hpp>
#include <seam/platform/pages.hpp>

// Maps the cached pages of a file, and tells whether the file has changed since.
namespace seam::detail {

/// Every write or truncation gives a file another stamp, unless it follows the last one at once.
struct file_stamp {
  std::uint64_t bytes = 0;
  std::chrono::nanoseconds changed{};

  bool operator==(const file_stamp&) const = default;

  /// Whether the next change is sure to show. File times move in ticks of the kernel's clock, or
  /// on some file systems in whole seconds.
  [[nodiscard]] bool is_settled() const noexcept {
    using namespace std::chrono_literals;
    const std::chrono::nanoseconds tick = changed % 1s == 0s ? 2s : 20ms;
    return std::chrono::system_clock::now().time_since_epoch() > changed + tick;
  }
};

inline std::optional<file_stamp> stamp_of(int descriptor) noexcept {
  struct stat about{};
  if (retrying([&] { return ::fstat(descriptor, &about); }).error != 0) return std::nullopt;
  return file_stamp{
      static_cast<std::uint64_t>(about.st_size),
      std::chrono::seconds{about.st_ctim.tv_sec} + std::chrono::nanoseconds{about.st_ctim.tv_nsec}};
}

/// Maps a range for reading, and brings its pages in without touching them. Null if that fails, as
/// it does where touching one would have been `SIGBUS`.
inline std::byte* map_file_pages(int descriptor, std::uint64_t offset, std::size_t bytes) noexcept {
  constexpr int populate_read = 22;  // MADV_POPULATE_READ, which older headers lack.
  void* const start =
      ::mmap(nullptr, bytes, PROT_READ, MAP_SHARED, descriptor, static_cast<off_t>(offset));
  if (start == MAP_FAILED) return nullptr;
  // Linux before 5.14 does not know the advice. Pinning then brings the pages in.
  const int error = retrying([&] { return ::madvise(start, bytes, populate_read); }).error;
  if (error == 0 || error == EINVAL) return static_cast<std::byte*>(start);
  unmap_pages(start, bytes);
  return nullptr;
}

}  // namespace seam::detail
