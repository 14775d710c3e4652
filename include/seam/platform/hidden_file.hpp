#pragma once

#include <seam/platform/descriptors.hpp>
#include <seam/platform/file_place.hpp>
#include <seam/platform/fork.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <string>
#include <utility>

namespace seam::detail {

/// A new file that gets its name later. Failures are thrown as `std::system_error`.
///
/// Where the file system allows it, the file has no name at all, so it vanishes even if the process
/// is killed. Otherwise it has a temporary name and is locked. A file that has such a name and no
/// lock was left by a killed process, and the next one to need that name removes it.
class hidden_file {
 public:
  /// A file that `is_private` starts with no access for other users.
  hidden_file(file_place place, bool is_private) : place_{std::move(place)} {
    const mode_t mode = is_private ? 0600 : 0666;
    file_ = owned_descriptor{open_at(folder(), ".", O_TMPFILE | O_RDWR, mode)};
    if (file_ && leads_to(AT_FDCWD, path_in_proc(), file_.get())) return;
    take_temporary_name([&](const std::string& name) {
      const io_result opened = open_at(folder(), name.c_str(), O_CREAT | O_EXCL | O_RDWR, mode);
      file_ = owned_descriptor{opened};
      if (!file_) return opened.error;
      // Until it is locked, another process may take it for a leftover.
      const bool taken = lock(file_.get()) == EWOULDBLOCK || !leads_to(folder(), name, file_.get());
      return taken ? EEXIST : 0;
    });
  }

  hidden_file(const hidden_file&) = delete;
  hidden_file& operator=(const hidden_file&) = delete;

  ~hidden_file() {
    if (!made_in_.inherited()) drop_temporary_name();
  }

  [[nodiscard]] int descriptor() const noexcept { return file_.get(); }
  [[nodiscard]] const file_place& place() const noexcept { return place_; }
  /// Whether it has its final name. A forked process may have given it.
  [[nodiscard]] bool has_name() const noexcept {
    return leads_to(folder(), place_.name, file_.get());
  }

  /// Takes the place of whatever has the name, in one step.
  void take_name() {
    if (temporary_.empty()) {
      // Only `rename` replaces a file, and it needs a name to start from.
      lock(file_.get());
      take_temporary_name([this](const std::string& name) { return link_as(name); });
    }
    if (!leads_to(folder(), temporary_, file_.get())) throw_errno(ENOENT);
    retry_or_throw(
        [&] { return ::renameat(folder(), temporary_.c_str(), folder(), place_.name.c_str()); });
    temporary_.clear();
    unlock();
  }

  /// Takes the name unless something has it, and returns whether it did.
  [[nodiscard]] bool take_free_name() {
    int error = link_as(place_.name);
    if (error == EPERM || error == EOPNOTSUPP || error == ENOSYS) {
      // This file system has no hard links, so an empty file holds the name for a moment.
      const io_result held =
          open_at(folder(), place_.name.c_str(), O_CREAT | O_EXCL | O_WRONLY, 0600);
      error = held.error;
      if (owned_descriptor{held}) take_name();
    }
    if (error == EEXIST) return false;
    if (error != 0) throw_errno(error);
    drop_temporary_name();
    unlock();
    return true;
  }

 private:
  [[nodiscard]] int folder() const noexcept { return place_.folder.get(); }

  /// The only path to a file that has no name.
  [[nodiscard]] std::string path_in_proc() const {
    return "/proc/thread-self/fd/" + std::to_string(file_.get());
  }

  /// Returns the `errno`, which is `EWOULDBLOCK` if another holds the lock.
  static int lock(int file) noexcept {
    return retrying([&] { return ::flock(file, LOCK_EX | LOCK_NB); }).error;
  }

  /// Closing would not do it while a forked process has the file open.
  void unlock() const noexcept { ::flock(file_.get(), LOCK_UN); }

  /// Gives the file one more name. Returns the `errno`.
  [[nodiscard]] int link_as(const std::string& name) const {
    const bool nameless = temporary_.empty();
    if (!nameless && !leads_to(folder(), temporary_, file_.get())) return ENOENT;
    const std::string from = nameless ? path_in_proc() : temporary_;
    const int flags = nameless ? AT_SYMLINK_FOLLOW : 0;
    return retrying([&] { return ::linkat(folder(), from.c_str(), folder(), name.c_str(), flags); })
        .error;
  }

  /// Calls `take(name)`, which returns an `errno`, until it gets a name that was free. The names
  /// are short, and every run tries the same ones for one final name.
  template <class Take>
  void take_temporary_name(Take take) {
    constexpr unsigned most_at_once = 100'000;
    const std::string stem =
        ".seam-draft-" + std::to_string(std::hash<std::string>{}(place_.name)) + '-';
    for (unsigned number = 0; number < most_at_once; ++number) {
      std::string name = stem + std::to_string(number);
      remove_if_left_over(name);
      const int error = take(name);
      if (error == EEXIST) continue;
      if (error != 0) throw_errno(error);
      temporary_ = std::move(name);
      return;
    }
    throw_errno(EEXIST);
  }

  void remove_if_left_over(const std::string& name) const noexcept {
    const owned_descriptor left{open_at(folder(), name.c_str(), O_RDWR | O_NOFOLLOW)};
    if (left && lock(left.get()) == 0 && leads_to(folder(), name, left.get())) {
      ::unlinkat(folder(), name.c_str(), 0);
    }
  }

  void drop_temporary_name() noexcept {
    if (!temporary_.empty() && leads_to(folder(), temporary_, file_.get())) {
      ::unlinkat(folder(), temporary_.c_str(), 0);
    }
    temporary_.clear();
  }

  file_place place_;
  owned_descriptor file_;
  std::string temporary_;  // Empty while it has no temporary name.
  process_stamp made_in_;
};

}  // namespace seam::detail
