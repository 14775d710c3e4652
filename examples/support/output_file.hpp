#pragma once

#include "support/file_descriptor.hpp"

#include <seam/seam.hpp>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace seam::examples {

/// A file that appears under its name only at `commit()`, whole. Until then an earlier file of that
/// name is untouched, however the program ends.
class output_file {
 public:
  /// Reserves the space at once, so that a full disk is found before the work and not after it.
  /// @throws std::runtime_error naming the file and the cause.
  output_file(const std::string& path, std::size_t size)
      : path_{replaceable(path)}, size_{size}, file_{create(), path, "cannot create"} {
    reserve(size);
  }

  /// Calls `fill` with the `file_array<T>` from byte `offset` to the end, and closes that.
  /// @throws what `fill` throws. An error of the array names the file as the user knows it.
  template <class T, class Fill>
  void write(std::size_t offset, Fill fill) {
    const std::string opened = draft_.name.empty() ? descriptor_path() : draft_.name;
    try {
      const file_array<T> array{opened, offset, (size_ - offset) / sizeof(T),
                                file_route::sequential};
      fill(array);
      array.close();
    } catch (const error& failure) {
      std::string message = failure.what();
      const std::size_t at = message.find('\'' + opened + '\'');
      if (at == std::string::npos) throw;
      throw error{message.replace(at + 1, opened.size(), path_)};
    }
  }

  /// Writes the bytes to disk and gives them the name. @throws std::system_error
  void commit() {
    ::fchmod(file_.get(), mode_);
    if (::fdatasync(file_.get()) != 0) throw_file_error(path_, "cannot write");
    if (draft_.name.empty()) {
      // linkat cannot replace a file, and rename needs a name to start from.
      const std::string name = draft_name();
      const std::string self = descriptor_path();
      if (::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
        throw_file_error(path_, "cannot create");
      }
      draft_.name = name;
    }
    if (::rename(draft_.name.c_str(), path_.c_str()) != 0) throw_file_error(path_, "cannot create");
    draft_.name.clear();
  }

 private:
  /// The unfinished file's name, while it has one.
  struct draft {
    std::string name;
    ~draft() {
      if (!name.empty()) ::unlink(name.c_str());
    }
  };

  /// Follows links, so that a link's target is replaced and the link stays.
  static std::string replaceable(const std::string& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) {
      if (errno != ENOENT || path.empty()) throw_file_error(path, "cannot create");
      std::error_code no_link;
      const auto target = std::filesystem::read_symlink(path, no_link);
      return no_link ? path : replaceable(std::filesystem::path{path}.parent_path() / target);
    }
    if (!S_ISREG(status.st_mode)) {
      throw std::runtime_error{path + ": is a folder, pipe or device; name a file to write"};
    }
    char resolved[PATH_MAX];
    if (::access(path.c_str(), W_OK) != 0 || ::realpath(path.c_str(), resolved) == nullptr) {
      throw_file_error(path, "cannot replace");
    }
    return resolved;
  }

  [[nodiscard]] std::string folder() const { return path_.substr(0, path_.rfind('/') + 1); }

  /// The only path to a nameless file.
  [[nodiscard]] std::string descriptor_path() const {
    return "/proc/self/fd/" + std::to_string(file_.get());
  }

  [[nodiscard]] std::string draft_name() const {
    return folder() + ".partial-" + std::to_string(::getpid()) + '-' +
           std::to_string(reinterpret_cast<std::uintptr_t>(this));
  }

  /// A nameless file vanishes even when the program is killed, but not every file system has them.
  int create() {
    struct stat earlier{};
    const bool replaces = ::stat(path_.c_str(), &earlier) == 0;
    const mode_t mode = replaces ? earlier.st_mode & 0777 : 0666;
    int descriptor = -1;
#ifdef O_TMPFILE
    descriptor = ::open((folder() + '.').c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
#endif
    if (descriptor < 0) {
      std::string name = draft_name();
      descriptor = ::open(name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
      if (descriptor >= 0) draft_.name.swap(name);
    }
    if (descriptor < 0) return descriptor;
    // The umask may have taken permissions that the earlier file had.
    struct stat made{};
    mode_ = replaces || ::fstat(descriptor, &made) != 0 ? mode : made.st_mode & 0777;
    // Until the commit, `write` must be allowed to open it again.
    ::fchmod(descriptor, mode_ | S_IRUSR | S_IWUSR);
    return descriptor;
  }

  void reserve(std::size_t size) {
    const std::string what = "no room for " + std::to_string(size) + " bytes; write elsewhere";
    // Asked first, because a hopeless fallocate fills the disk before it fails.
    struct statvfs disk{};
    if (::fstatvfs(file_.get(), &disk) == 0 && disk.f_blocks != 0 && disk.f_frsize != 0 &&
        size / disk.f_frsize > disk.f_bavail) {
      throw_file_error(path_, what, ENOSPC);
    }
    // Passing this limit is a fatal signal.
    rlimit limit{};
    if (::getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
      throw_file_error(path_, what, EFBIG);
    }
    if (size == 0) return;
    if (const int code = ::posix_fallocate(file_.get(), 0, static_cast<off_t>(size))) {
      throw_file_error(path_, what, code);
    }
  }

  std::string path_;
  std::size_t size_;
  mode_t mode_ = 0;
  draft draft_;
  file_descriptor file_;
};

}  // namespace seam::examples
