#pragma once

#include <atomic>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include <seam/io/file_error.hpp>
#include <seam/memory/error.hpp>
#include <seam/platform/descriptors.hpp>
#include <seam/platform/file_access.hpp>
#include <seam/platform/file_place.hpp>
#include <seam/platform/hidden_file.hpp>

namespace seam {

namespace detail {

/// The system would take the start of such a path for all of it.
inline void refuse_null_in_path(const std::string& path) {
  if (path.find('\0') == std::string::npos) return;
  throw std::invalid_argument{"the path '" + path.substr(0, path.find('\0')) +
                              "' goes on after a null character; remove that"};
}

}  // namespace detail

/// The settings of a `file_draft`.
struct file_draft_options {
  /// Whether it may take the place of a file that exists.
  bool replace = false;
};

/// A new file, of any length, that appears under its name only at `publish()`. Until then a file of
/// that name stays as it is, however the program ends.
///
/// A file that is replaced keeps its owner, group, mode, ACL, security label and `user.`
/// attributes. A symbolic link is written through. Other hard links, and whoever has the old file
/// open, keep the old contents. The folder must be writable, and have room for both files.
///
/// On a file system without `O_TMPFILE`, such as NFS, the unfinished file is a `.seam-draft-*` in
/// the same folder. One that a killed run has left is removed by the next save to that name.
class file_draft {
 public:
  /// An empty draft. A relative path is resolved now.
  /// @throws error if the file exists and may not be replaced, or not with the same access rights,
  /// or if its folder cannot be written. Nothing has then changed.
  /// @throws std::invalid_argument if the path has a null character.
  explicit file_draft(std::string path, const file_draft_options& options = {})
      : path_{std::move(path)}, replace_{options.replace} {
    detail::refuse_null_in_path(path_);
    try {
      std::optional<detail::file_place> place = detail::place_of(path_);
      if (!place) fail("create", EINVAL, not_regular);
      const detail::owned_descriptor old = open_old(*place);
      file_.emplace(std::move(*place), static_cast<bool>(old));
      keep_access_of(old, *file_);
    } catch (const std::system_error& failure) {
      fail("create", failure.code().value());
    }
  }

  file_draft(const file_draft&) = delete;
  file_draft& operator=(const file_draft&) = delete;
  /// Drops the draft, unless it was published.
  ~file_draft() = default;

  /// The path that it was given.
  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  /// For reading and writing, as by `write_to`. The draft closes it. It is -1 after `publish()`.
  [[nodiscard]] int descriptor() const noexcept { return file_ ? file_->descriptor() : -1; }

  /// Waits until what was written is on the disk. `publish()` then waits too, for later writes and
  /// for the name.
  /// @throws error if that fails. The draft can then not be published.
  void sync() const {
    const int file = unpublished().descriptor();
    durable_ = true;
    refuse_if_incomplete(detail::sync_file(file));
  }

  /// Gives the file its name, in one step, and closes it.
  /// @throws error if a write turns out to have failed, or for the constructor's reasons, which are
  /// checked again. The old file is then whole. It also throws if the new name cannot be synced.
  void publish() {
    const int descriptor = unpublished().descriptor();
    detail::hidden_file& file = *file_;
    refuse_if_incomplete(detail::flush_file(descriptor));
    try {
      if (!file.has_name()) {
        keep_access_of(open_old(file.place()), file);
        if (durable_) sync();
        if (replace_) {
          file.take_name();
        } else if (!file.take_free_name()) {
          fail("create", EEXIST, exists);
        }
      }
    } catch (const std::system_error& failure) {
      fail("create", failure.code().value());
    }
    try {
      if (durable_) detail::sync_folder(file.place(), descriptor);
    } catch (const std::system_error& failure) {
      fail("sync the folder of", failure.code().value());
    }
    file_.reset();
  }

 private:
  static constexpr const char* exists = "it exists; remove it, or set `replace`";
  static constexpr const char* not_regular = "it is not a regular file in a folder; name a file";

  [[noreturn]] void fail(const char* verb, int code, const std::string& cause) const {
    throw file_error{std::string{"cannot "} + verb + " '" + path_ + "': " + cause, code};
  }

  [[noreturn]] void fail(const char* verb, int code) const {
    fail(verb, code, std::generic_category().message(code));
  }

  [[nodiscard]] const detail::hidden_file& unpublished() const {
    if (!file_) throw error{"'" + path_ + "' was published; open it by its name"};
    return *file_;
  }

  /// The system reports a lost write only once, so it is remembered here.
  void refuse_if_incomplete(int code) const {
    if (code != 0) lost_write_ = code;
    if (lost_write_ != 0) fail("write", lost_write_);
  }

  /// The file that is to be replaced, if there is one.
  [[nodiscard]] detail::owned_descriptor open_old(const detail::file_place& place) const {
    const detail::occupant old = detail::occupant_of(place);
    if (old == detail::occupant::none) return {};
    if (old == detail::occupant::other) fail("create", EINVAL, not_regular);
    if (!replace_) fail("create", EEXIST, exists);
    if (old == detail::occupant::mounted_file) {
      fail("replace", EBUSY, "it is a mount point; mount its folder instead, or name another file");
    }
    return detail::open_to_replace(place);
  }

  void keep_access_of(const detail::owned_descriptor& old, const detail::hidden_file& file) const {
    try {
      if (old) detail::copy_access(old.get(), file.descriptor());
    } catch (const std::system_error& failure) {
      fail("replace", failure.code().value(),
           "a new file cannot be given its owner, group, mode and ACL (" +
               failure.code().message() + "); remove it first, or name another file");
    }
  }

  std::string path_;
  bool replace_;
  std::optional<detail::hidden_file> file_;
  mutable std::atomic<bool> durable_{false};
  mutable std::atomic<int> lost_write_{0};  // An `errno`.
};

}  // namespace seam
