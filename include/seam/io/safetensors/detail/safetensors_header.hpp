#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_set>
#include <utility>
#include <vector>

#include <seam/io/safetensors/detail/foreign_files.hpp>
#include <seam/io/safetensors/detail/header_fields.hpp>
#include <seam/io/safetensors/detail/json_text.hpp>
#include <seam/io/safetensors/detail/tensor_shape.hpp>

// A safetensors file is the length of its header in 8 bytes, the header in JSON, and the data.
// The functions that read throw `format_error`, and leave it to their caller to name the file.
namespace seam::detail {

static_assert(std::endian::native == std::endian::little && sizeof(std::size_t) == 8,
              "seam: safetensors needs a little-endian processor of 64 bits");

inline constexpr std::size_t length_bytes = 8;
inline constexpr std::size_t longest_header = 100'000'000;  // The format's own limit.

struct header_entry {
  std::string name;
  tensor_type type{};
  std::vector<std::size_t> shape{};
  std::size_t offset = 0;  // From the start of the data.
  std::size_t bytes = 0;
};

struct safetensors_header {
  std::vector<header_entry> tensors;  // In the order of their data, which they cover exactly.
  std::map<std::string, std::string> metadata;
};

/// The length of the JSON, from the file's first `telling_bytes`.
inline std::size_t header_length(std::string_view start, std::size_t file_bytes) {
  std::uint64_t length = 0;
  const bool has_length = start.size() >= length_bytes;
  if (has_length) std::memcpy(&length, start.data(), length_bytes);
  const bool looks_right = has_length && length <= longest_header &&
                           start_of_text(start.substr(length_bytes)).starts_with('{');
  const std::string foreign = looks_right ? "" : foreign_file(start);
  if (!foreign.empty()) throw format_error{"it is " + foreign};
  if (!has_length) throw format_error{"it is shorter than 8 bytes, so it is incomplete"};
  if (length <= longest_header && length <= file_bytes - length_bytes) return length;
  const std::string claim = "its header claims " + std::to_string(length) +
                            " bytes, but the file has " + std::to_string(file_bytes);
  if (looks_right || (file_bytes == length_bytes && length <= longest_header)) {
    throw format_error{"it is truncated, as by a cut download: " + claim + "; fetch it again"};
  }
  if (start_of_text(start).starts_with('{') && start.find('\0') == std::string_view::npos) {
    throw format_error{"it is JSON; if it is the index of a model, its name must end in .json"};
  }
  throw format_error{"it is of some other format, or damaged: " + claim + " and the limit is " +
                     std::to_string(longest_header)};
}

[[noreturn]] inline void refuse_tensor(const std::string& name, const std::string& fault) {
  throw format_error{"the tensor " + in_quotes(name) + ' ' + fault};
}

inline tensor_type read_tensor_type(const tensor_fields& fields) {
  if (!fields.dtype) refuse_tensor(fields.name, "has no dtype");
  if (const auto type = tensor_type_named(*fields.dtype)) return *type;
  refuse_tensor(fields.name,
                "has the dtype " + in_quotes(*fields.dtype) + ", which is not supported");
}

inline std::vector<std::size_t> read_sizes(const std::string& name,
                                           std::optional<std::vector<std::size_t>> list,
                                           const char* key) {
  if (list && std::ranges::all_of(*list, [](std::size_t each) { return each <= max_bytes; })) {
    return *std::move(list);
  }
  refuse_tensor(name,
                std::string{"needs a list of whole numbers from 0 to 2^63 - 1 as its "} + key);
}

/// It takes the lists out of `fields`.
inline header_entry read_entry(tensor_fields& fields) {
  const std::string& name = fields.name;
  header_entry tensor{name, read_tensor_type(fields),
                      read_sizes(name, std::move(fields.shape), "shape")};
  if (tensor.type == tensor_type::f4_pair) {
    if (tensor.shape.empty() || tensor.shape.back() % 2 != 0) {
      refuse_tensor(name, "has rows that are not whole bytes");
    }
    tensor.shape.back() /= 2;
  }
  const auto range = read_sizes(name, std::move(fields.data_offsets), "data_offsets");
  if (range.size() != 2 || range[0] > range[1]) {
    refuse_tensor(name, "needs a start and then an end as its data_offsets");
  }
  tensor.offset = range[0];
  tensor.bytes = range[1] - range[0];
  const std::optional<std::size_t> needed = tensor_bytes(tensor.type, tensor.shape);
  if (!needed) refuse_tensor(name, "has a shape of more than 2^63 bytes");
  if (*needed != tensor.bytes) {
    refuse_tensor(name, "has " + std::to_string(tensor.bytes) +
                            " bytes, but its shape and dtype need " + std::to_string(*needed));
  }
  return tensor;
}

/// The format allows only strings. Any other value is given as its JSON.
inline std::map<std::string, std::string> read_metadata(const nlohmann::json& entry) {
  std::map<std::string, std::string> metadata;
  if (entry.is_null()) return metadata;
  if (!entry.is_object()) throw format_error{"its __metadata__ is not a JSON object"};
  for (const auto& [key, value] : entry.get_ref<const nlohmann::json::object_t&>()) {
    metadata.emplace(key, value.is_string() ? value.get<std::string>() : value.dump());
  }
  return metadata;
}

/// `data_bytes` follow the header in the file.
inline safetensors_header parse_safetensors_header(std::string_view text, std::size_t data_bytes) {
  header_fields fields;
  parse_json(text, fields, "its header");
  std::unordered_set<std::string_view> names(fields.tensors.size());
  for (const tensor_fields& each : fields.tensors) {
    if (!names.insert(each.name).second) refuse_tensor(each.name, "is in the header twice");
  }
  safetensors_header header{{}, read_metadata(fields.metadata)};
  header.tensors.reserve(fields.tensors.size());
  for (tensor_fields& each : fields.tensors) header.tensors.push_back(read_entry(each));
  // With no overlaps, the tensors cannot take more memory than the file's size.
  const auto place = [](const header_entry& each) {
    return std::tie(each.offset, each.bytes, each.name);
  };
  if (!std::ranges::is_sorted(header.tensors, {}, place))
    std::ranges::sort(header.tensors, {}, place);
  std::size_t end = 0;
  for (const header_entry& each : header.tensors) {
    if (each.offset != end) {
      refuse_tensor(each.name, "starts at byte " + std::to_string(each.offset) +
                                   " of the data, but those before it end at " +
                                   std::to_string(end));
    }
    end += each.bytes;
  }
  if (end == data_bytes) return header;
  throw format_error{"its tensors end at byte " + std::to_string(end) +
                     " of the data, but the file has " + std::to_string(data_bytes) +
                     (end > data_bytes ? "; it may be truncated, as by a cut download" : "") +
                     "; fetch it again"};
}

/// A string in JSON.
/// @throws std::invalid_argument unless it is UTF-8.
inline std::string json_string(const std::string& text) try {
  return nlohmann::json(text).dump();
} catch (const nlohmann::json::type_error&) {
  throw std::invalid_argument{"safetensors holds only UTF-8, which " + in_quotes(text) + " is not"};
}

/// All that comes before the data, padded so that the data is aligned to 8 bytes.
/// @throws std::invalid_argument if it is longer than the format allows, or a string is not UTF-8.
inline std::string make_safetensors_header(const safetensors_header& header) {
  std::string text = std::string(length_bytes, '\0') + '{';
  const auto begin_member = [&](const std::string& key) {
    text += (text.back() == '{' ? "" : ",") + json_string(key) + ':';
  };
  if (!header.metadata.empty()) {
    begin_member(std::string{metadata_key});
    text += '{';
    for (const auto& [key, value] : header.metadata) {
      begin_member(key);
      text += json_string(value);
    }
    text += '}';
  }
  for (const header_entry& each : header.tensors) {
    std::vector<std::size_t> shape = each.shape;
    if (each.type == tensor_type::f4_pair) shape.back() *= 2;
    begin_member(each.name);
    text += R"({"dtype":")" + std::string{type_name(each.type)} + R"(","shape":)" +
            nlohmann::json(shape).dump() + R"(,"data_offsets":[)" + std::to_string(each.offset) +
            ',' + std::to_string(each.offset + each.bytes) + "]}";
  }
  text += '}';
  text.resize(round_up(text.size(), length_bytes), ' ');
  const std::uint64_t length = text.size() - length_bytes;
  if (length > longest_header) {
    throw std::invalid_argument{"the header would have " + std::to_string(length) +
                                " bytes, but the limit is " + std::to_string(longest_header) +
                                "; save less metadata, or smaller shards"};
  }
  std::memcpy(text.data(), &length, length_bytes);
  return text;
}

}  // namespace seam::detail
