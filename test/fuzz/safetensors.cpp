// Whatever the parsers accept describes tensors that lie inside the file, and shards whose names
// stay inside the folder.
#include <seam/io/safetensors/detail/safetensors_header.hpp>
#include <seam/io/safetensors/detail/safetensors_index.hpp>

#include <cstdint>
#include <cstdlib>

namespace {

using namespace seam::detail;

void read_as_index(std::string_view file) {
  for (const auto& [name, tensors] : parse_safetensors_index(file)) {
    if (name.starts_with('/') || ('/' + name + '/').find("/../") != std::string::npos) std::abort();
  }
}

void read_as_tensors(std::string_view file) {
  const std::size_t length = header_length(file.substr(0, telling_bytes), file.size());
  if (length_bytes + length > file.size()) std::abort();
  // A copy of its own lets the sanitizer see a read past the header.
  const std::vector<char> text(file.begin() + length_bytes, file.begin() + length_bytes + length);
  const std::size_t data_bytes = file.size() - length_bytes - length;
  const safetensors_header header = parse_safetensors_header({text.data(), length}, data_bytes);
  for (const header_entry& each : header.tensors) {
    std::size_t bytes = element_bytes(each.type);
    for (const std::size_t extent : each.shape) {
      if (__builtin_mul_overflow(bytes, extent, &bytes)) std::abort();
    }
    if (bytes != each.bytes || bytes > data_bytes || each.offset > data_bytes - bytes) std::abort();
  }
  const std::string again = make_safetensors_header(header);
  const auto second = parse_safetensors_header(again.substr(length_bytes), data_bytes);
  if (make_safetensors_header(second) != again) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  for (const auto read : {read_as_index, read_as_tensors}) {
    try {
      read({reinterpret_cast<const char*>(data), size});
    } catch (const seam::format_error&) {
      continue;
    }
  }
  return 0;
}
