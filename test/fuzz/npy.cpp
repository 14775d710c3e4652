// Whatever the parser accepts describes elements that lie inside the file.
#include <seam/io/detail/npy_header.hpp>

#include <cstdint>
#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using namespace seam::detail;
  const std::string_view file{reinterpret_cast<const char*>(data), size};
  const std::size_t length = npy_header_bytes(file.substr(0, npy_preamble_bytes), size, "");
  if (length > size) std::abort();
  // A copy of its own lets the sanitizer see a read past the header.
  const std::vector<char> header(file.begin(), file.begin() + length);
  const seam::npy_info info = parse_npy_header({header.data(), header.size()}, size, "");
  const npy_type type = parse_npy_type(info.dtype);
  std::size_t bytes = type.bytes;
  for (const std::size_t extent : info.shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) std::abort();
  }
  if (info.offset != length || bytes > size - length) std::abort();
  if (type.kind == 0) return 0;
  const std::string again = make_npy_header(type, info.shape);
  if (parse_npy_header(again, again.size() + bytes, "").shape != info.shape) std::abort();
  return 0;
} catch (const seam::error&) {
  return 0;
}
