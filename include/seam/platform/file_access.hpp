#pragma once

#include <seam/platform/descriptors.hpp>
#include <seam/platform/file_place.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <optional>
#include <string>

// Gives a new file the access rights of an old one. Failures are thrown as `std::system_error`.
namespace seam::detail {

/// The result of `flistxattr` or `fgetxattr`, or nothing if the file has no such attribute.
template <class Call>
std::optional<std::string> attribute_bytes(Call call) {
  constexpr std::size_t longest = std::size_t{64} << 10U;  // Linux's limit, for both.
  std::string bytes(longest, '\0');
  const io_result got = retrying([&] { return call(bytes.data(), bytes.size()); });
  if (got.error == ENODATA || got.error == EOPNOTSUPP) return std::nullopt;
  if (got.error != 0) throw_errno(got.error);
  bytes.resize(got.value);
  return bytes;
}

/// Makes one extended attribute of `to` what it is in `from`, which may be absent.
inline void copy_attribute(int from, int to, const char* name) {
  const auto value_in = [name](int file) {
    return attribute_bytes(
        [&](char* into, std::size_t room) { return ::fgetxattr(file, name, into, room); });
  };
  const std::optional<std::string> wanted = value_in(from);
  if (value_in(to) == wanted) return;
  retry_or_throw([&] {
    return wanted ? ::fsetxattr(to, name, wanted->data(), wanted->size(), 0)
                  : ::fremovexattr(to, name);
  });
}

/// Copies the ACL, the security label and the user's own attributes. The others describe the old
/// contents, or where they are stored.
inline void copy_attributes(int from, int to) {
  const std::string names = attribute_bytes([&](char* into, std::size_t room) {
                              return ::flistxattr(from, into, room);
                            }).value_or("");
  for (std::size_t at = 0; at < names.size();) {
    const std::string name = names.c_str() + at;
    if (name.starts_with("user.") || name == "system.nfs4_acl" || name == "security.selinux" ||
        name == "security.SMACK64") {
      copy_attribute(from, to, name.c_str());
    }
    at += name.size() + 1;
  }
  // Even if `from` has none, because `to` may have inherited one from its folder.
  copy_attribute(from, to, "system.posix_acl_access");
}

/// Opens a file that is about to be replaced, if it is still there and this process may write it.
inline owned_descriptor open_to_replace(const file_place& place) {
  const char* const name = place.name.c_str();
  const io_result opened = ::faccessat(place.folder.get(), name, W_OK, AT_EACCESS) == 0
                               ? open_at(place.folder.get(), name, O_RDONLY | O_NOFOLLOW)
                               : io_result{0, errno};
  if (opened.error != 0 && opened.error != ENOENT) throw_errno(opened.error);
  return owned_descriptor{opened};
}

/// Gives `to` the owner, group, attributes and mode of `from`. Only what differs is set, since some
/// file systems refuse even a change to the same value.
inline void copy_access(int from, int to) {
  const auto status_of = [](int file) {
    struct stat about{};
    retry_or_throw([&] { return ::fstat(file, &about); });
    return about;
  };
  const struct stat wanted = status_of(from);
  const auto same_owner = [&] {
    const struct stat now = status_of(to);
    return now.st_uid == wanted.st_uid && now.st_gid == wanted.st_gid;
  };
  const auto same_mode = [&] { return status_of(to).st_mode == wanted.st_mode; };
  if (!same_owner()) retry_or_throw([&] { return ::fchown(to, wanted.st_uid, wanted.st_gid); });
  copy_attributes(from, to);
  if (!same_mode()) retry_or_throw([&] { return ::fchmod(to, wanted.st_mode & 07777U); });
  // Both calls may succeed and yet do less than was asked.
  if (!same_owner() || !same_mode()) throw_errno(EPERM);
}

}  // namespace seam::detail
