#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include <seam/io/safetensors/detail/foreign_files.hpp>
#include <seam/io/safetensors/detail/json_text.hpp>

// The index of a sharded checkpoint is JSON, whose `weight_map` names the file of each tensor.
namespace seam::detail {

/// The names of the tensors, by the name of their file.
using shard_contents = std::map<std::string, std::set<std::string>>;

/// Whether the name itself stays in the folder that it is read from. Links are another matter.
inline bool is_name_inside(const std::string& name) {
  const std::filesystem::path path{name};
  return !name.empty() && name.find('\0') == std::string::npos && path.is_relative() &&
         std::none_of(path.begin(), path.end(), [](const auto& part) { return part == ".."; });
}

/// @throws format_error, which does not name the file.
inline shard_contents parse_safetensors_index(std::string_view text) {
  const std::string foreign = foreign_file(text.substr(0, telling_bytes));
  if (!foreign.empty() && !start_of_text(text).starts_with('{')) {
    throw format_error{"it is " + foreign};
  }
  nlohmann::json root;
  json_builder builder{root};
  parse_json(text, builder, "the index");
  const auto weights = root.find("weight_map");
  if (weights == root.end() || !weights->is_object()) {
    throw format_error{
        "it is JSON, but no index, because it has no weight_map; open the model's "
        "folder, or its .safetensors.index.json"};
  }
  shard_contents shards;
  for (const auto& [name, file] : weights->get_ref<const nlohmann::json::object_t&>()) {
    if (!file.is_string() || !is_name_inside(file.get_ref<const std::string&>())) {
      throw format_error{"the index puts " + in_quotes(name) + " in " + file.dump() +
                         ", which is no name of a file inside the index's folder"};
    }
    shards[std::filesystem::path{file.get<std::string>()}.lexically_normal()].insert(name);
  }
  return shards;
}

/// `files` has the name of each tensor's file. The layout is the one that transformers writes.
inline std::string make_safetensors_index(const std::map<std::string, std::string>& files,
                                          std::size_t data_bytes) {
  nlohmann::json root;
  root["metadata"]["total_size"] = data_bytes;
  root["weight_map"] = files;
  return root.dump(2) + '\n';
}

}  // namespace seam::detail
