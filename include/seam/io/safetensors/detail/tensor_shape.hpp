#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>

#include <seam/io/safetensors/detail/json_text.hpp>
#include <seam/io/safetensors/tensor_type.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// Nothing if they are more than 2^63. An empty tensor's other extents are bounded too, because its
/// strides are made of them.
inline std::optional<std::size_t> tensor_bytes(tensor_type type,
                                               std::span<const std::size_t> shape) noexcept {
  std::size_t bytes = element_bytes(type);
  for (const std::size_t extent : shape) {
    if (extent > max_bytes / bytes) return std::nullopt;
    bytes *= std::max<std::size_t>(extent, 1);
  }
  return std::ranges::count(shape, std::size_t{0}) != 0 ? 0 : bytes;
}

/// As "F32 [2, 3]".
inline std::string describe_tensor(tensor_type type, std::span<const std::size_t> shape) {
  std::string text = std::string{type_name(type)} + " [";
  for (std::size_t d = 0; d < shape.size(); ++d) {
    text += (d == 0 ? "" : ", ") + std::to_string(shape[d]);
  }
  return text + ']';
}

/// @throws std::invalid_argument unless such a tensor has `bytes` bytes.
inline void check_tensor_bytes(const std::string& name, tensor_type type,
                               std::span<const std::size_t> shape, std::size_t bytes) {
  if (tensor_bytes(type, shape) == bytes) return;
  throw std::invalid_argument{"the tensor " + in_quotes(name) + " is given as " +
                              describe_tensor(type, shape) + ", but with " + std::to_string(bytes) +
                              " bytes; make them agree"};
}

}  // namespace seam::detail
