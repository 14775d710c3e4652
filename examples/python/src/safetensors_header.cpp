#include "safetensors_header.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <stdexcept>
#include <tuple>
#include <utility>

#include <nlohmann/json.hpp>

#include "element_types.hpp"

namespace seam::python {
namespace {

using nlohmann::json;

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();

[[noreturn]] void refuse(const std::string& tensor, const std::string& fault) {
  throw std::invalid_argument{"the tensor " + json(tensor).dump() + ' ' + fault};
}

const element_type& read_type(const std::string& name, const json& entry) {
  const auto found = entry.find("dtype");
  if (found == entry.end() || !found->is_string()) refuse(name, "has no dtype");
  const auto* const type = find_type(&element_type::safetensors, found->get<std::string>());
  if (type == nullptr) refuse(name, "has the dtype " + found->dump() + ", which is not supported");
  return *type;
}

std::vector<std::int64_t> read_numbers(const std::string& name, const json& entry,
                                       const std::string& key) {
  const auto is_size = [](const json& value) {
    return value.is_number_unsigned() && std::cmp_less_equal(value.get<std::uint64_t>(), largest);
  };
  const auto found = entry.find(key);
  if (found == entry.end() || !found->is_array() ||
      !std::all_of(found->begin(), found->end(), is_size)) {
    refuse(name, "needs a list of whole numbers from 0 to 2^63 - 1 as its " + key);
  }
  return found->get<std::vector<std::int64_t>>();
}

/// An empty tensor's other extents are bounded too, because its strides are made of them.
std::size_t bytes_needed(const stored_tensor& tensor) {
  auto bytes = static_cast<std::int64_t>(bytes_of(tensor.type));
  for (const std::int64_t extent : tensor.shape) {
    if (extent > largest / bytes) refuse(tensor.name, "has a shape of more than 2^63 bytes");
    bytes *= std::max<std::int64_t>(extent, 1);
  }
  return std::ranges::count(tensor.shape, 0) != 0 ? 0 : static_cast<std::size_t>(bytes);
}

stored_tensor read_tensor(const std::string& name, const json& entry, std::size_t data_bytes) {
  stored_tensor tensor{name, read_type(name, entry).dlpack, read_numbers(name, entry, "shape"), 0,
                       0};
  // The file counts 4-bit values, and a tensor counts pairs of them.
  if (const int lanes = tensor.type.lanes; lanes != 1) {
    if (tensor.shape.empty() || tensor.shape.back() % lanes != 0) {
      refuse(name, "has rows that are not whole bytes");
    }
    tensor.shape.back() /= lanes;
  }
  const std::vector<std::int64_t> range = read_numbers(name, entry, "data_offsets");
  if (range.size() != 2 || range[0] > range[1]) {
    refuse(name, "needs a start and then an end as its data_offsets");
  }
  if (std::cmp_greater(range[1], data_bytes)) {
    refuse(name, "ends at byte " + std::to_string(range[1]) + " of the data, but the file has " +
                     std::to_string(data_bytes) + "; it may be truncated");
  }
  tensor.offset = static_cast<std::size_t>(range[0]);
  tensor.bytes = static_cast<std::size_t>(range[1] - range[0]);
  if (const std::size_t needed = bytes_needed(tensor); needed != tensor.bytes) {
    refuse(name, "has " + std::to_string(tensor.bytes) + " bytes, but its shape and dtype need " +
                     std::to_string(needed));
  }
  return tensor;
}

}  // namespace

std::vector<stored_tensor> parse_safetensors_header(std::string_view text, std::size_t data_bytes) {
  const json header = json::parse(text, nullptr, /*allow_exceptions=*/false);
  // The parser takes a zero byte for the end, and would pass over whatever follows.
  if (!header.is_object() || text.find('\0') != std::string_view::npos) {
    throw std::invalid_argument{"its header is not a JSON object"};
  }
  std::vector<stored_tensor> tensors;
  for (const auto& [name, entry] : header.items()) {
    if (name != "__metadata__") tensors.push_back(read_tensor(name, entry, data_bytes));
  }

  // With no overlaps, the tensors cannot take more memory than the file's size.
  std::ranges::sort(tensors, {}, [](const stored_tensor& each) {
    return std::tie(each.offset, each.bytes, each.name);
  });
  std::size_t end = 0;
  for (const stored_tensor& each : tensors) {
    if (each.offset != end) {
      refuse(each.name, "starts at byte " + std::to_string(each.offset) +
                            " of the data, but those before it end at " + std::to_string(end));
    }
    end += each.bytes;
  }
  if (end != data_bytes) {
    throw std::invalid_argument{"its tensors end at byte " + std::to_string(end) +
                                " of the data, but the file has " + std::to_string(data_bytes)};
  }
  return tensors;
}

}  // namespace seam::python
