#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <dlpack/dlpack.h>

// A safetensors file is the length of its header in 8 bytes, the header in JSON, and the data.
namespace seam::python {

/// One tensor of the header.
struct stored_tensor {
  std::string name;
  DLDataType type;
  std::vector<std::int64_t> shape;
  std::size_t offset;  ///< From the start of the data.
  std::size_t bytes;
};

/// The tensors in the order of their data, which they cover exactly.
/// @throws std::invalid_argument for any other header.
std::vector<stored_tensor> parse_safetensors_header(std::string_view text, std::size_t data_bytes);

}  // namespace seam::python
