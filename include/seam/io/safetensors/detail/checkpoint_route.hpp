#pragma once

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include <cstddef>
#include <span>
#include <string>

#include <seam/io/file_route.hpp>
#include <seam/platform/descriptors.hpp>
#include <seam/platform/pages.hpp>

// Chooses between reading a checkpoint with threads and letting the device take it from the page
// cache. Both give the same bytes.
namespace seam::detail {

struct chosen_route {
  file_route route = file_route::cached;
  const char* reason = "";
};

/// Whether pages from all over the file are in the page cache. It reads none of them. Linux says
/// yes for any file that this user neither owns nor may write.
inline bool is_mostly_cached(int descriptor, std::size_t bytes) noexcept {
  constexpr std::size_t samples = 16;
  void* const start = ::mmap(nullptr, bytes, PROT_READ, MAP_SHARED, descriptor, 0);
  if (start == MAP_FAILED) return bytes == 0;
  std::size_t cached = 0;
  for (std::size_t i = 0; i < samples; ++i) {
    const std::size_t page = bytes / (2 * samples) * (2 * i + 1) / page_bytes();
    unsigned char state = 0;
    if (::mincore(static_cast<std::byte*>(start) + page * page_bytes(), 1, &state) == 0) {
      cached += state & 1U;
    }
  }
  ::munmap(start, bytes);
  return cached >= samples * 3 / 4;
}

inline chosen_route choose_checkpoint_route(std::span<const std::string> paths, std::size_t cpus) {
  constexpr std::size_t most_cpus = 4;
  constexpr std::size_t least_bytes = std::size_t{256} << 20U;
  constexpr file_route read = file_route::cached;
  if (cpus > most_cpus) return {read, "there are enough cores to read it faster than it is pinned"};
  std::size_t bytes = 0;
  const char* obstacle = nullptr;
  for (const std::string& path : paths) {
    const owned_descriptor file{open_descriptor(path.c_str(), open_for::reading, false)};
    const std::size_t size = facts_of(file.get()).bytes;
    bytes += size;
    struct statfs system{};
    if (cpus > 1 && ::fstatfs(file.get(), &system) == 0 && system.f_type == TMPFS_MAGIC) {
      obstacle = "a file is on tmpfs, whose small pages are read faster than they are pinned";
    } else if (!is_mostly_cached(file.get(), size)) {
      obstacle = "a file is not in the page cache, so several threads read it from its disk";
    }
  }
  if (bytes < least_bytes) return {read, "it is under 256 MiB, so pinning it would not pay"};
  if (obstacle != nullptr) return {read, obstacle};
  return {file_route::mapped, "cores are few and the files are cached, so a GPU reads the cache"};
}

}  // namespace seam::detail
