#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <seam/io/safetensors/detail/json_text.hpp>

namespace seam::detail {

inline constexpr std::string_view metadata_key = "__metadata__";

/// What a header says of one tensor. A field is empty if it is absent, or not of its JSON type.
struct tensor_fields {
  std::string name;
  std::optional<std::string> dtype{};
  std::optional<std::vector<std::size_t>> shape{};
  std::optional<std::vector<std::size_t>> data_offsets{};
};

/// Collects a header's fields from the parser's events. With thousands of tensors, building a JSON
/// value first would be a good part of a load's time. So only the metadata becomes one.
class header_fields {
  using json = nlohmann::json;

 public:
  bool null() { return in_metadata_ ? builder_.null() : other(); }
  bool boolean(bool value) { return in_metadata_ ? builder_.boolean(value) : other(); }
  static bool binary(json::binary_t& /*value*/) { return false; }

  bool number_integer(std::int64_t value) {
    return in_metadata_ ? builder_.number_integer(value) : other();
  }

  bool number_float(double value, const std::string& text) {
    return in_metadata_ ? builder_.number_float(value, text) : other();
  }

  bool number_unsigned(std::uint64_t value) {
    if (in_metadata_) return builder_.number_unsigned(value);
    if (list_ == nullptr) return other();
    (*list_)->push_back(value);
    return true;
  }

  bool string(std::string& value) {
    if (in_metadata_) return builder_.string(value);
    if (depth_ == 2 && field_ == dtype) tensors.back().dtype = value;
    return other();
  }

  bool start_object(std::size_t size) {
    return (in_metadata_ ? builder_.start_object(size) : depth_ == 0 || other()) && descend();
  }

  bool start_array(std::size_t size) {
    if (in_metadata_) return builder_.start_array(size) && descend();
    if (!other()) return false;
    if (depth_ == 2 && (field_ == shape || field_ == data_offsets)) {
      list_ = field_ == shape ? &tensors.back().shape : &tensors.back().data_offsets;
      list_->emplace().reserve(2);
    }
    return descend();
  }

  bool end_object() { return end_array(); }

  bool end_array() {
    list_ = nullptr;
    const bool ends_header = --depth_ == 0;
    return ends_header || !in_metadata_ || builder_.end_array();
  }

  bool key(std::string& name) {
    if (depth_ == 1) {
      in_metadata_ = name == metadata_key;
      if (!in_metadata_) tensors.push_back({name});
      field_ = seen_ = 0;
      return !in_metadata_ || !std::exchange(has_metadata_, true) || builder_.refuse_repeat(name);
    }
    if (in_metadata_) return builder_.key(name);
    if (depth_ != 2) return true;
    using namespace std::string_view_literals;
    field_ = name == "dtype"sv          ? dtype
             : name == "shape"sv        ? shape
             : name == "data_offsets"sv ? data_offsets
                                        : 0;
    return (std::exchange(seen_, seen_ | field_) & field_) == 0 || builder_.refuse_repeat(name);
  }

  bool parse_error(std::size_t position, const std::string& token, const json::exception& cause) {
    return builder_.parse_error(position, token, cause);
  }

  std::vector<tensor_fields> tensors;
  json metadata;

  /// Why the parser was stopped.
  [[nodiscard]] const std::string& fault() const noexcept { return builder_.fault(); }

 private:
  static constexpr unsigned dtype = 1;
  static constexpr unsigned shape = 2;
  static constexpr unsigned data_offsets = 4;

  /// A value that is no size spoils the list that it is in.
  bool other() {
    if (list_ != nullptr) std::exchange(list_, nullptr)->reset();
    return depth_ != 0 || builder_.refuse("it begins with another kind of value");
  }

  bool descend() { return builder_.allow_depth(++depth_); }

  json_builder builder_{metadata};
  std::size_t depth_ = 0;  // It is 1 among the names, and 2 among a tensor's fields.
  bool in_metadata_ = false;
  bool has_metadata_ = false;
  unsigned field_ = 0;  // The one whose value comes now. It is 0 for one that seam does not know.
  unsigned seen_ = 0;   // All of this tensor's so far.
  std::optional<std::vector<std::size_t>>* list_ = nullptr;  // Where sizes go now.
};

}  // namespace seam::detail
