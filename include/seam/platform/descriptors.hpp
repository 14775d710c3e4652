#pragma once

#if !defined(__linux__)
#error "seam: file_array, read_from and write_to need Linux"
#endif

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string>

// Reads and writes of files and pipes. No function is ended by a signal.
namespace seam::detail {

/// What a call gave, or its `errno`.
struct io_result {
  std::size_t value = 0;
  int error = 0;
};

template <class Call>
io_result retrying(Call call) noexcept {
  for (;;) {
    const auto result = call();
    if (result >= 0) return {static_cast<std::size_t>(result)};
    if (errno != EINTR) return {0, errno};
  }
}

enum class open_for : unsigned char { reading, updating, creating };

/// Gives the descriptor. A named pipe opens at once, so that the caller can refuse it.
inline io_result open_descriptor(const char* path, open_for purpose, bool direct) noexcept {
  constexpr int modes[] = {O_RDONLY, O_RDWR, O_RDWR | O_CREAT | O_EXCL};
  const int flags = modes[static_cast<int>(purpose)] | (direct ? O_DIRECT : 0);
  return retrying([&] { return ::open(path, flags | O_CLOEXEC | O_NONBLOCK, 0666); });
}

struct file_facts {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t bytes = 0;
  bool regular = false;
};

inline file_facts facts_of(int descriptor) noexcept {
  struct stat about{};
  if (::fstat(descriptor, &about) != 0) return {};
  return {about.st_dev, about.st_ino, static_cast<std::uint64_t>(about.st_size),
          S_ISREG(about.st_mode)};
}

/// Sets a new file's size, and reserves its blocks where the file system can. Returns the `errno`.
inline int reserve_file(int descriptor, std::uint64_t bytes) noexcept {
  // Asked first, because a hopeless `fallocate` fills the disk before it fails.
  struct statvfs disk{};
  if (::fstatvfs(descriptor, &disk) == 0 && disk.f_blocks != 0 && disk.f_frsize != 0 &&
      bytes / disk.f_frsize > disk.f_bfree) {
    return ENOSPC;
  }
  // Passing this limit would be a fatal signal.
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur)
    return EFBIG;
  const auto size = static_cast<off_t>(bytes);
  const int error =
      size == 0 ? 0 : retrying([&] { return ::fallocate(descriptor, 0, 0, size); }).error;
  return error != EOPNOTSUPP ? error
                             : retrying([&] { return ::ftruncate(descriptor, size); }).error;
}

/// The path with its links followed, or as it is if it leads nowhere.
inline std::string resolved_path(const std::string& path) {
  char resolved[PATH_MAX];
  return ::realpath(path.c_str(), resolved) != nullptr ? resolved : path;
}

/// Gives a new file the name and the permissions of an old one, if there is one. Returns the
/// `errno`.
inline int replace_file(const char* made, const char* old) noexcept {
  if (struct stat about{}; ::stat(old, &about) == 0) {
    if (!S_ISREG(about.st_mode)) return EINVAL;
    if (::access(old, W_OK) != 0 || ::chmod(made, about.st_mode & 0777) != 0) return errno;
  }
  return ::rename(made, old) == 0 ? 0 : errno;
}

/// A name beside `path` that no other thread or process is using.
inline std::string draft_path(const std::string& path) {
  return path + ".partial-" + std::to_string(::gettid());
}

inline void remove_file(const char* path) noexcept { ::unlink(path); }

inline io_result read_some_at(int descriptor, std::span<std::byte> into,
                              std::uint64_t offset) noexcept {
  return retrying(
      [&] { return ::pread(descriptor, into.data(), into.size(), static_cast<off_t>(offset)); });
}

/// One read for up to `rows` ranges like `first`, which lie `pitch` bytes apart in memory.
inline io_result read_some_rows_at(int descriptor, std::span<std::byte> first, std::size_t rows,
                                   std::size_t pitch, std::uint64_t offset) noexcept {
  constexpr std::size_t most = 256;
  iovec ranges[most];
  std::size_t count = 0;
  for (; count < rows && count < most; ++count) {
    ranges[count] = {first.data() + count * pitch, first.size()};
  }
  return retrying([&] {
    return ::preadv(descriptor, ranges, static_cast<int>(count), static_cast<off_t>(offset));
  });
}

inline io_result write_some_at(int descriptor, std::span<const std::byte> from,
                               std::uint64_t offset) noexcept {
  return retrying(
      [&] { return ::pwrite(descriptor, from.data(), from.size(), static_cast<off_t>(offset)); });
}

/// These two are hints. `sync_file` reports a write-back that failed.
inline void expect_sequential_reads(int descriptor) noexcept {
  ::posix_fadvise(descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
}

inline void start_write_back(int descriptor, std::uint64_t offset, std::size_t bytes) noexcept {
  ::sync_file_range(descriptor, static_cast<off_t>(offset), static_cast<off_t>(bytes),
                    SYNC_FILE_RANGE_WRITE);
}

inline io_result read_some(int descriptor, std::span<std::byte> into) noexcept {
  return retrying([&] { return ::read(descriptor, into.data(), into.size()); });
}

inline io_result write_some(int descriptor, std::span<const std::byte> from) noexcept {
  return retrying([&] { return ::write(descriptor, from.data(), from.size()); });
}

/// Whether a read, or a write, would return at once. It waits up to `milliseconds` for that.
inline bool becomes_ready(int descriptor, bool for_writing, int milliseconds) noexcept {
  if (descriptor < 0) return true;  // The call then fails, where `poll` would ignore it.
  pollfd wanted{descriptor, for_writing ? short{POLLOUT} : short{POLLIN}, 0};
  return ::poll(&wanted, 1, milliseconds) > 0;
}

/// These two return the `errno`.
inline int sync_file(int descriptor) noexcept {
  return retrying([&] { return ::fdatasync(descriptor); }).error;
}

inline int close_file(int descriptor) noexcept {
  return ::close(descriptor) == 0 || errno == EINTR ? 0 : errno;
}

}  // namespace seam::detail
