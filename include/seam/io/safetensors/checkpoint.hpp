#pragma once

#include <cstddef>
#include <exception>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <unordered_map>
#include <utility>
#include <vector>

#include <seam/io/safetensors/detail/checkpoint_files.hpp>
#include <seam/io/safetensors/detail/checkpoint_route.hpp>
#include <seam/io/safetensors/stored_tensor.hpp>
#include <seam/platform/cpu.hpp>

namespace seam {

/// The settings of a `checkpoint`.
struct checkpoint_options {
  /// How its files are read. If none is given, it is `mapped` for a large checkpoint in the page
  /// cache where there are at most 4 cores, and otherwise `cached`.
  std::optional<file_route> route{};
};

/// The tensors of a safetensors file, or of several with an index. Opening it reads only the
/// headers. It is a handle: its copies and its tensors share the open files, and any thread may use
/// them. A checkpoint that is saved over it meanwhile does not change what they read.
class checkpoint {
 public:
  /// Opens a file, an index, whose name ends in `.json`, or a model's folder. In a folder it takes
  /// `model.safetensors`, else `model.safetensors.index.json`, else the only index or file.
  /// @throws file_error if a file is missing or cannot be read.
  /// @throws format_error if one is something else or is damaged, or if an index leads outside its
  /// folder.
  explicit checkpoint(const std::string& path, const checkpoint_options& options = {}) {
    detail::refuse_null_in_path(path);
    std::error_code left_to_open;
    const bool is_folder = std::filesystem::is_directory(path, left_to_open);
    // Shards that were opened while a save replaced their index may be of two checkpoints.
    constexpr int most_attempts = 100;
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      const std::string entry =
          is_folder ? (std::filesystem::path{path} / detail::entry_name_in(path)).string() : path;
      const detail::io_result opened = detail::open_at(AT_FDCWD, entry.c_str(), O_RDONLY);
      const detail::owned_descriptor held{opened};
      if (!held && is_folder && !detail::status_at(AT_FDCWD, entry, AT_SYMLINK_NOFOLLOW)) continue;
      if (!held) detail::throw_file_error("open", entry, opened.error);
      const std::exception_ptr failure = detail::failure_of([&] { read(entry, options); });
      if (!detail::leads_to(AT_FDCWD, entry, held.get())) continue;
      if (failure) std::rethrow_exception(failure);
      return;
    }
    throw error{"'" + path + "' is replaced again and again; open it once the saving has ended"};
  }

  /// Another handle to the same checkpoint. A move copies too, so that no handle is ever empty.
  checkpoint(const checkpoint&) = default;
  /// Becomes another handle to the same checkpoint.
  checkpoint& operator=(const checkpoint&) = default;

  /// The file or the index that was opened.
  [[nodiscard]] const std::string& path() const noexcept { return state_->path; }

  /// All the tensors, in the order in which they lie in the files.
  [[nodiscard]] std::span<const stored_tensor> tensors() const noexcept { return state_->tensors; }

  /// The tensor of that name, or null.
  [[nodiscard]] const stored_tensor* find(std::string_view name) const noexcept {
    const auto found = state_->by_name.find(name);
    return found != state_->by_name.end() ? found->second : nullptr;
  }

  /// The tensor of that name.
  /// @throws std::out_of_range
  [[nodiscard]] const stored_tensor& at(std::string_view name) const {
    if (const stored_tensor* const found = find(name)) return *found;
    throw std::out_of_range{"'" + path() + "' has no tensor " +
                            detail::in_quotes(std::string{name})};
  }

  /// The `__metadata__` of all the files. Where they disagree, the first file's value stands.
  [[nodiscard]] const std::map<std::string, std::string>& metadata() const noexcept {
    return state_->metadata;
  }

  /// How its files are read. `route_of` tells what that means for one copy.
  [[nodiscard]] file_route route() const noexcept { return state_->route.route; }
  /// Why it has that route.
  [[nodiscard]] const char* route_reason() const noexcept { return state_->route.reason; }

  /// Waits for the pending copies, and closes the files for all handles, whose further copies
  /// throw. The last handle does so too. If a device has read the files by the mapped route, this
  /// waits for all work on that device.
  /// @throws error
  void close() const {
    for (const auto& each : state_->files) each.close();
  }

 private:
  struct state {
    std::string path;
    detail::chosen_route route;
    std::vector<file_array<const std::byte>> files;
    std::vector<stored_tensor> tensors;
    std::unordered_map<std::string_view, const stored_tensor*> by_name;
    std::map<std::string, std::string> metadata;
  };

  void read(const std::string& entry, const checkpoint_options& options) {
    const bool is_index = detail::has_ending(entry, ".json");
    const auto contents = is_index ? detail::read_index(entry) : detail::shard_contents{};
    std::vector<std::string> paths;
    if (!is_index) paths.push_back(entry);
    for (const auto& [name, tensors] : contents) {
      detail::refuse_link_outside(entry, name);
      paths.push_back(std::filesystem::path{entry}.parent_path() / name);
    }
    const auto made = std::make_shared<state>();
    made->path = entry;
    made->route = options.route ? detail::chosen_route{*options.route, "it was asked for"}
                                : detail::choose_checkpoint_route(paths, detail::usable_cpus());
    std::vector<detail::checked_shard> shards;
    std::size_t count = 0;
    auto listed = contents.begin();
    for (const std::string& each : paths) {
      auto& shard = shards.emplace_back(detail::read_shard(each, made->route.route));
      if (is_index) keep_listed(entry, shard.header.tensors, *listed++);
      count += shard.header.tensors.size();
    }
    made->tensors.reserve(count);  // So that `by_name` can point into it.
    for (detail::checked_shard& shard : shards) {
      made->files.push_back(shard.data);
      made->metadata.merge(shard.header.metadata);
      for (const detail::header_entry& each : shard.header.tensors) {
        const auto& added =
            made->tensors.emplace_back(detail::internals::make<stored_tensor>(shard.data, each));
        made->by_name.emplace(added.name(), &added);
      }
    }
    state_ = made;
  }

  /// The index decides which of a shard's tensors belong to the checkpoint.
  static void keep_listed(const std::string& index, std::vector<detail::header_entry>& tensors,
                          const detail::shard_contents::value_type& listed) {
    auto missing = listed.second;
    std::erase_if(tensors, [&](const auto& each) { return missing.erase(each.name) == 0; });
    if (missing.empty()) return;
    detail::refuse_checkpoint(
        index, detail::in_quotes(listed.first) + " lacks " + std::to_string(missing.size()) +
                   " of the tensors that the index puts there, such as " +
                   detail::in_quotes(*missing.begin()) + "; fetch both from the same revision");
  }

  std::shared_ptr<const state> state_;
};

}  // namespace seam
