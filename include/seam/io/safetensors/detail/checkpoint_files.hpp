#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <seam/io/file_array.hpp>
#include <seam/io/file_error.hpp>
#include <seam/io/safetensors/detail/safetensors_header.hpp>
#include <seam/io/safetensors/detail/safetensors_index.hpp>
#include <seam/transfer/copy.hpp>

// Finds and reads the files of a checkpoint. The names are those of Hugging Face's libraries.
namespace seam::detail {

inline constexpr const char* single_file_name = "model.safetensors";
inline constexpr const char* index_file_name = "model.safetensors.index.json";

[[noreturn]] inline void refuse_checkpoint(const std::string& path, const std::string& fault) {
  throw format_error{"cannot load '" + path + "' as safetensors: " + fault};
}

/// `ending` is in lower case, and matches either case.
inline bool has_ending(std::string_view name, std::string_view ending) noexcept {
  const auto same = [](char given, char wanted) {
    return (given >= 'A' && given <= 'Z' ? given - 'A' + 'a' : given) == wanted;
  };
  return name.size() >= ending.size() &&
         std::ranges::equal(name.substr(name.size() - ending.size()), ending, same);
}

inline std::string without_digits(std::string name) {
  std::erase_if(name, [](char each) { return each >= '0' && each <= '9'; });
  return name;
}

/// Hidden files are left out, such as the `._model.safetensors` that macOS adds to archives.
inline std::set<std::string> names_in(const std::string& folder) {
  std::set<std::string> names;
  std::error_code failure;
  for (std::filesystem::directory_iterator each{folder, failure}, end; !failure && each != end;
       each.increment(failure)) {
    const std::string name = each->path().filename();
    if (!name.starts_with('.')) names.insert(name);
  }
  if (failure) throw_file_error("list", folder, failure.value());
  return names;
}

/// The name of the file or the index that stands for a model's folder. Where there are both,
/// transformers takes the file too.
inline std::string entry_name_in(const std::string& folder) {
  const std::set<std::string> names = names_in(folder);
  for (const char* usual : {single_file_name, index_file_name}) {
    if (names.contains(usual)) return usual;
  }
  const auto only_one = [&](auto is_wanted) {
    std::vector<std::string> found;
    std::ranges::copy_if(names, std::back_inserter(found), is_wanted);
    if (found.size() <= 1) return found.empty() ? std::string{} : found.front();
    refuse_checkpoint(folder, "it has several checkpoints, such as " + in_quotes(found[0]) +
                                  " and " + in_quotes(found[1]) + "; name the file that you want");
  };
  std::string entry = only_one([](const std::string& name) {
    return has_ending(name, ".json") && name.find(".safetensors.index.") != std::string::npos;
  });
  if (!entry.empty()) return entry;
  entry = only_one([&](const std::string& name) {
    if (!has_ending(name, ".safetensors")) return false;
    if (without_digits(name).find("--of-.") == std::string::npos) return true;
    refuse_checkpoint(folder, "it has the shard " + in_quotes(name) + ", but no index; fetch " +
                                  index_file_name + " too");
  });
  if (!entry.empty()) return entry;
  std::string message = "the folder '" + folder + "' has no .safetensors file and no index of one";
  const auto other = std::ranges::find_if(names, [](const std::string& name) {
    return has_ending(name, ".bin") || has_ending(name, ".pt") || has_ending(name, ".pth") ||
           has_ending(name, ".gguf");
  });
  if (other != names.end()) message += "; " + in_quotes(*other) + " is of another format";
  throw file_error{message, ENOENT};
}

/// Refuses a shard that links lead out of its index's folder. Hugging Face's cache keeps a model's
/// files in a folder named `blobs` and links to them, so that is allowed. So is the folder that the
/// index itself is a link into.
inline void refuse_link_outside(const std::filesystem::path& index, const std::string& name) try {
  namespace fs = std::filesystem;
  const fs::path shard = index.parent_path() / name;
  const fs::path real = fs::canonical(shard);
  const auto lies_in = [&](const fs::path& folder) {
    return std::mismatch(folder.begin(), folder.end(), real.begin(), real.end()).first ==
           folder.end();
  };
  if (lies_in(fs::canonical(fs::absolute(index).parent_path())) ||
      real.parent_path() == fs::canonical(index).parent_path() ||
      real.parent_path().filename() == "blobs" ||
      (fs::is_symlink(shard) && fs::read_symlink(shard).parent_path().filename() == "blobs")) {
    return;
  }
  refuse_checkpoint(index, "its shard " + in_quotes(name) + " is a link to '" + real.string() +
                               "', outside its folder; put the file itself there, or a hard link");
} catch (const std::filesystem::filesystem_error& failure) {
  const std::string shard = index.parent_path() / name;
  throw file_error{
      "cannot open '" + shard + "', which its index names: " + failure.code().message(),
      failure.code().value()};
}

inline file_array<const std::byte> open_regular(const std::string& path, file_route route) {
  std::error_code left_to_open;
  const auto status = std::filesystem::status(path, left_to_open);
  if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status)) {
    throw format_error{"it is a pipe, a device or a folder, and not a regular file"};
  }
  return file_array<const std::byte>{path, route};
}

inline std::string read_text(const file_array<const std::byte>& file) {
  std::string text(file.size(), '\0');
  seam::copy(file, std::as_writable_bytes(std::span{text}));
  return text;
}

inline shard_contents read_index(const std::string& path) try {
  const auto file = open_regular(path, file_route::cached);
  if (file.size() > longest_header) {
    throw format_error{"it has " + std::to_string(file.size()) +
                       " bytes, but the limit for an index is " + std::to_string(longest_header)};
  }
  return parse_safetensors_index(read_text(file));
} catch (const format_error& fault) {
  refuse_checkpoint(path, fault.what());
}

/// One safetensors file, whose header has been checked.
struct checked_shard {
  safetensors_header header;
  file_array<const std::byte> data;  // All that follows the header.
};

inline checked_shard read_shard(const std::string& path, file_route route) try {
  const auto file = open_regular(path, route);
  const std::size_t length =
      header_length(read_text(file.slice(0, std::min(file.size(), telling_bytes))), file.size());
  const std::size_t data_bytes = file.size() - length_bytes - length;
  return {parse_safetensors_header(read_text(file.slice(length_bytes, length)), data_bytes),
          file.slice(length_bytes + length, data_bytes)};
} catch (const format_error& fault) {
  refuse_checkpoint(path, fault.what());
}

}  // namespace seam::detail
