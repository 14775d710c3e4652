#pragma once

#if !defined(__linux__)
#error "seam: file_array, file_draft, read_from and write_to need Linux"
#endif

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <span>
#include <system_error>
#include <utility>

// Opens, reads and writes files. A call that a signal interrupts is made again.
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

[[noreturn]] inline void throw_errno(int code) {
  throw std::system_error{code, std::generic_category()};
}

/// Like `retrying`, but a failure is thrown as `std::system_error`.
template <class Call>
std::size_t retry_or_throw(Call call) {
  const io_result result = retrying(call);
  if (result.error != 0) throw_errno(result.error);
  return result.value;
}

/// Owns a descriptor, or none.
class owned_descriptor {
 public:
  owned_descriptor() = default;
  /// Takes what `open` gave. After a failure it has none.
  explicit owned_descriptor(const io_result& opened) noexcept
      : descriptor_{opened.error == 0 ? static_cast<int>(opened.value) : -1} {}
  owned_descriptor(owned_descriptor&& other) noexcept
      : descriptor_{std::exchange(other.descriptor_, -1)} {}
  owned_descriptor& operator=(owned_descriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~owned_descriptor() { close(); }

  [[nodiscard]] int get() const noexcept { return descriptor_; }
  explicit operator bool() const noexcept { return descriptor_ >= 0; }

  /// Returns the `errno`. Linux frees the descriptor even if `close` fails, so it is not repeated.
  int close() noexcept {
    if (descriptor_ < 0) return 0;
    return ::close(std::exchange(descriptor_, -1)) == 0 || errno == EINTR ? 0 : errno;
  }

 private:
  int descriptor_ = -1;
};

/// Opens `name`, relative to `folder`. A named pipe or a device opens at once, so that the caller
/// can refuse it. For a regular file it waits until another program's lease is given up.
inline io_result open_at(int folder, const char* name, int flags, mode_t mode = 0) noexcept {
  const auto open_with = [&](int more) {
    return retrying(
        [&] { return ::openat(folder, name, flags | more | O_CLOEXEC | O_NOCTTY, mode); });
  };
  const io_result opened = open_with(O_NONBLOCK);
  if (opened.error == 0) {
    // Some file systems would pass O_NONBLOCK on to reads and writes.
    ::fcntl(static_cast<int>(opened.value), F_SETFL, flags);
  }
  struct stat about{};
  const bool leased = opened.error == EWOULDBLOCK && ::fstatat(folder, name, &about, 0) == 0 &&
                      S_ISREG(about.st_mode);
  return leased ? open_with(0) : opened;
}

enum class open_for : unsigned char { reading, updating };

inline io_result open_descriptor(const char* path, open_for purpose, bool direct) noexcept {
  return open_at(AT_FDCWD, path,
                 (purpose == open_for::reading ? O_RDONLY : O_RDWR) | (direct ? O_DIRECT : 0));
}

struct file_facts {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t bytes = 0;
  bool regular = false;
  int error = 0;  ///< The `errno`, if the others are not known.
};

inline file_facts facts_of(int descriptor) noexcept {
  struct stat about{};
  const int error = retrying([&] { return ::fstat(descriptor, &about); }).error;
  return {about.st_dev, about.st_ino, static_cast<std::uint64_t>(about.st_size),
          S_ISREG(about.st_mode), error};
}

/// What `ulimit -f` allows. A write from that byte on would raise the fatal `SIGXFSZ`.
inline std::uint64_t file_size_limit() noexcept {
  rlimit limit{};
  return ::getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

/// Sets a new file's size, and reserves its blocks where the file system can. Returns the `errno`.
inline int reserve_file(int descriptor, std::uint64_t bytes) noexcept {
  // Asked first, because a hopeless `fallocate` fills the disk before it fails.
  struct statvfs disk{};
  if (::fstatvfs(descriptor, &disk) == 0 && disk.f_blocks != 0 && disk.f_frsize != 0 &&
      bytes / disk.f_frsize > disk.f_bfree) {
    return ENOSPC;
  }
  if (bytes > file_size_limit()) return EFBIG;
  const auto size = static_cast<off_t>(bytes);
  const int error =
      size == 0 ? 0 : retrying([&] { return ::fallocate(descriptor, 0, 0, size); }).error;
  if (error != EOPNOTSUPP && error != ENOSYS && error != EINVAL) return error;
  return retrying([&] { return ::ftruncate(descriptor, size); }).error;
}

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

/// Waits until the file is on its disk. Returns the `errno`.
inline int sync_file(int descriptor) noexcept {
  return retrying([&] { return ::fsync(descriptor); }).error;
}

/// Meets the failed writes that a network file system reports only to `close`, and leaves the file
/// open. Returns the `errno`.
inline int flush_file(int descriptor) noexcept {
  const int copy = ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (copy >= 0 && ::close(copy) == 0) return 0;
  return copy < 0 || errno == EINTR ? sync_file(descriptor) : errno;
}

}  // namespace seam::detail
