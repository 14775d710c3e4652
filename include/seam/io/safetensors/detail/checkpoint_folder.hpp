#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <seam/io/file_array.hpp>
#include <seam/io/safetensors/detail/checkpoint_files.hpp>
#include <seam/platform/file_access.hpp>

namespace seam::detail {

/// Replaces the checkpoint in a folder, so that at every moment a reader finds either the old one
/// or the new one, whole.
///
/// Only one name can change in one step. So the new shards appear under names that are free, and
/// then the index changes. If their usual names were the old shards', they get those too, as hard
/// links, and the index changes once more. Last, whatever is no longer named is removed. A symbolic
/// link is replaced and not written through, because its file may belong to other checkpoints.
class checkpoint_folder {
 public:
  using names = std::vector<std::string>;

  /// Makes the folder if need be, and waits for any other save into it.
  checkpoint_folder(std::string path, std::size_t shards, bool durable)
      : path_{std::move(path)}, durable_{durable} {
    refuse_null_in_path(path_);
    std::error_code failure;
    std::filesystem::create_directories(path_, failure);
    if (failure) throw_file_error("make the folder", path_, failure.value());
    const io_result opened = open_at(AT_FDCWD, path_.c_str(), O_RDONLY | O_DIRECTORY);
    if (opened.error != 0) throw_file_error("open", path_, opened.error);
    folder_ = owned_descriptor{opened};
    retrying([&] { return ::flock(folder_.get(), LOCK_EX); });  // NFS cannot lock a folder.
    present_ = names_in(path_);
    survey_old();
    usual_ = shards == 1 ? names{single_file_name} : shard_names(shards, "");
    // A single file never starts under its usual name, where it would count at once.
    first_ = shards == 1 ? shard_names(1, "") : usual_;
    const auto is_taken = [&](const std::string& name) { return present_.contains(name); };
    for (int attempt = 1; std::ranges::any_of(first_, is_taken); ++attempt) {
      first_ = shard_names(shards, ".new" + std::to_string(attempt));
    }
  }

  checkpoint_folder(const checkpoint_folder&) = delete;
  checkpoint_folder& operator=(const checkpoint_folder&) = delete;

  ~checkpoint_folder() {
    for (const std::string& name : undo_) ::unlinkat(folder_.get(), name.c_str(), 0);
    ::flock(folder_.get(), LOCK_UN);  // Closing would not do it while a forked process lives.
  }

  /// Where a shard is to be created.
  [[nodiscard]] std::string path_of_shard(std::size_t shard) const {
    return path_of(first_[shard]);
  }

  /// Gives the created shards their first names. Without a `commit`, they are removed again.
  void publish_shards(std::span<const file_array<std::byte>> shards) {
    for (std::size_t i = 0; i < shards.size(); ++i) publish(shards[i], first_[i]);
  }

  /// Makes the published shards the folder's checkpoint, and returns their names.
  names commit(const std::function<std::string(const names&)>& index_for) {
    names final = usual_;
    if (first_.size() == 1) {
      rename(first_.front(), single_file_name);
      undo_.clear();
      sync();
      remove_old(index_file_name);
    } else {
      write_index(index_for(first_));
      // While that file is there, readers prefer it to an index.
      if (present_.contains(single_file_name)) {
        undo_.emplace_back(index_file_name);
        sync();
        if (const int code = remove(single_file_name)) {
          throw_file_error("replace", path_of(single_file_name), code);
        }
      }
      undo_.clear();
      sync();
      if (first_ != usual_ && !take_usual_names(index_for)) final = first_;
    }
    old_.insert(first_.begin(), first_.end());
    for (const std::string& name : final) old_.erase(name);
    for (const std::string& name : old_) remove_old(name);
    return final;
  }

 private:
  static names shard_names(std::size_t count, const std::string& mark) {
    const auto padded = [](std::size_t number) {
      const std::string digits = std::to_string(number);
      return std::string(5 - std::min<std::size_t>(digits.size(), 5), '0') + digits;
    };
    names all;
    for (std::size_t i = 1; i <= count; ++i) {
      all.push_back("model-" + padded(i) + "-of-" + padded(count) + mark + ".safetensors");
    }
    return all;
  }

  /// Whether `shard_names` gives names like it.
  static bool is_shard_name(const std::string& name) {
    const std::string pattern = without_digits(name);
    return name.starts_with("model-") &&
           (pattern == "model--of-.safetensors" || pattern == "model--of-.new.safetensors");
  }

  [[nodiscard]] std::string path_of(const std::string& name) const {
    return std::filesystem::path{path_} / name;
  }

  /// Finds the old shards, with any that a killed save has left, and opens one of the old files.
  void survey_old() {
    shard_contents listed;
    try {
      if (present_.contains(index_file_name)) listed = read_index(path_of(index_file_name));
    } catch (const error&) {
      listed.clear();  // An index that cannot be read is replaced all the same.
    }
    for (const std::string& name : present_) {
      const bool is_shard = name != single_file_name && name.ends_with(".safetensors") &&
                            (listed.contains(name) || is_shard_name(name));
      if (is_shard) old_.insert(name);
      if (is_shard || name == single_file_name) open_old(name);
    }
  }

  /// As with any file that seam replaces, this user must be allowed to write it.
  void open_old(const std::string& name) try {
    const file_place place{owned_descriptor{open_at(folder_.get(), ".", O_PATH)}, name};
    if (occupant_of(place) == occupant::regular_file) old_file_ = open_to_replace(place);
  } catch (const std::system_error& failure) {
    throw_file_error("replace", path_of(name), failure.code().value());
  }

  /// Gives a created file its name, and the old checkpoint's access rights.
  void publish(const file_array<std::byte>& file, const std::string& name) {
    if (durable_) file.sync();
    file.close();
    undo_.push_back(name);
    if (!old_file_) return;
    try {
      const io_result opened = open_at(folder_.get(), name.c_str(), O_RDONLY | O_NOFOLLOW);
      if (opened.error != 0) throw_errno(opened.error);
      copy_access(old_file_.get(), owned_descriptor{opened}.get());
    } catch (const std::system_error& failure) {
      throw_file_error("give the old checkpoint's owner, group and mode to", path_of(name),
                       failure.code().value());
    }
  }

  void write_index(const std::string& text) {
    const std::string name = ".seam-new-index";
    remove(name);
    const auto file = file_array<std::byte>::create(path_of(name), text.size());
    seam::copy(std::as_bytes(std::span{text}), file);
    publish(file, name);
    rename(name, index_file_name);
  }

  /// False if the shards keep their first names, as on a file system without hard links. The new
  /// checkpoint is whole either way.
  bool take_usual_names(const std::function<std::string(const names&)>& index_for) {
    const int folder = folder_.get();
    for (std::size_t i = 0; i < usual_.size(); ++i) {
      remove(usual_[i]);
      old_.insert(usual_[i]);
      if (::linkat(folder, first_[i].c_str(), folder, usual_[i].c_str(), 0) != 0) return false;
    }
    sync();
    if (failure_of([&] { write_index(index_for(usual_)); })) return false;
    sync();
    return true;
  }

  void rename(const std::string& from, const std::string& to) const {
    if (::renameat(folder_.get(), from.c_str(), folder_.get(), to.c_str()) == 0) return;
    const int code = errno;
    throw_file_error("replace", path_of(to), code);
  }

  /// Returns the `errno`, or 0 if the name is free now.
  int remove(const std::string& name) const noexcept {
    return ::unlinkat(folder_.get(), name.c_str(), 0) == 0 || errno == ENOENT ? 0 : errno;
  }

  void remove_old(const std::string& name) const {
    const int code = remove(name);
    if (code == 0) return;
    throw file_error{"the new checkpoint is saved, but the old '" + path_of(name) +
                         "' cannot be removed: " + std::generic_category().message(code),
                     code};
  }

  void sync() const {
    const int code = durable_ ? sync_file(folder_.get()) : 0;
    if (code != 0 && code != EINVAL) throw_file_error("sync", path_, code);
  }

  std::string path_;
  bool durable_;
  owned_descriptor folder_;
  std::set<std::string> present_;  // All that the folder had.
  std::set<std::string> old_;      // The shards among that.
  owned_descriptor old_file_;
  names usual_;
  names first_;  // The names under which the new shards appear.
  names undo_;   // What a failure removes.
};

}  // namespace seam::detail
