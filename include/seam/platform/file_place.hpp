#pragma once

#include <seam/platform/descriptors.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstddef>
#include <optional>
#include <string>

// Finds the folder and the name that a path leads to. Failures are thrown as `std::system_error`.
namespace seam::detail {

/// A name in an open folder, so a later change of the working directory does not move it.
struct file_place {
  owned_descriptor folder;
  std::string name;
};

/// What a name holds, or nothing if it is free. `flags` are those of `fstatat`.
inline std::optional<struct stat> status_at(int folder, const std::string& name, int flags) {
  struct stat about{};
  const int error = retrying([&] { return ::fstatat(folder, name.c_str(), &about, flags); }).error;
  if (error == ENOENT) return std::nullopt;
  if (error != 0) throw_errno(error);
  return about;
}

/// Whether that name leads to the open file.
inline bool leads_to(int folder, const std::string& name, int descriptor) noexcept {
  struct stat named{};
  const file_facts file = facts_of(descriptor);
  return ::fstatat(folder, name.c_str(), &named, 0) == 0 && named.st_dev == file.device &&
         named.st_ino == file.inode;
}

/// Follows symbolic links to the last name, which need not exist. Gives nothing if the path leads
/// to a file that is in no folder, as `/dev/stdout` may.
inline std::optional<file_place> place_of(std::string path) {
  // The system follows the links first, because it forbids some in shared folders such as /tmp.
  const bool exists = status_at(AT_FDCWD, path, 0).has_value();
  constexpr int most_links = 40;
  file_place place;
  for (int links = 0; links <= most_links; ++links) {
    if (path.empty()) throw_errno(ENOENT);
    const std::size_t name_start = path.rfind('/') + 1;
    const std::string folder = name_start == 0 ? "." : path.substr(0, name_start);
    const io_result opened =
        open_at(place.folder ? place.folder.get() : AT_FDCWD, folder.c_str(), O_PATH | O_DIRECTORY);
    if (opened.error != 0) throw_errno(opened.error);
    place.folder = owned_descriptor{opened};
    place.name = name_start == path.size() ? "." : path.substr(name_start);

    char target[PATH_MAX];
    const io_result link = retrying([&] {
      return ::readlinkat(place.folder.get(), place.name.c_str(), target, sizeof target);
    });
    if (link.error == ENOENT && exists && links != 0) return std::nullopt;
    if (link.error == ENOENT || link.error == EINVAL) return place;  // It is free, or is no link.
    if (link.error != 0) throw_errno(link.error);
    path.assign(target, link.value);
  }
  throw_errno(ELOOP);
}

enum class occupant : unsigned char { none, regular_file, mounted_file, other };

/// What holds that name now.
inline occupant occupant_of(const file_place& place) {
  const auto about = status_at(place.folder.get(), place.name, AT_SYMLINK_NOFOLLOW);
  if (!about) return occupant::none;
  if (!S_ISREG(about->st_mode)) return occupant::other;
#if defined(STATX_ATTR_MOUNT_ROOT)
  struct statx more{};
  if (::statx(place.folder.get(), place.name.c_str(), 0, 0, &more) == 0 &&
      (more.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) {
    return occupant::mounted_file;
  }
#endif
  return occupant::regular_file;
}

/// Waits until the folder's names are on the disk. `file` is any open file in it.
inline void sync_folder(const file_place& place, int file) {
  const owned_descriptor folder{open_at(place.folder.get(), ".", O_RDONLY | O_DIRECTORY)};
  // A folder that may not be read is reached only by syncing its whole file system.
  const int error =
      folder ? sync_file(folder.get()) : retrying([&] { return ::syncfs(file); }).error;
  if (error != 0 && error != EINVAL) throw_errno(error);  // EINVAL: its folders need no sync.
}

/// Waits until the name of `file`, which was opened by `path`, is on the disk.
inline void sync_name(const std::string& path, int file) {
  if (leads_to(AT_FDCWD, path, file)) {
    if (const std::optional<file_place> place = place_of(path)) sync_folder(*place, file);
    return;
  }
  // It has moved, or the working directory has, so its folder is not known.
  struct stat about{};
  retry_or_throw([&] { return ::fstat(file, &about); });
  if (about.st_nlink != 0) retry_or_throw([&] { return ::syncfs(file); });
}

}  // namespace seam::detail
