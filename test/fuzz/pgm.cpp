// Whatever the parser accepts describes pixels that lie inside the file.
#include "support/pgm_header.hpp"

#include <cstdint>
#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  const auto header = seam::examples::parse_pgm({reinterpret_cast<const char*>(data), size}, "");
  if (header.rows == 0 || header.columns == 0 || header.max_value < 1 || header.max_value > 255 ||
      header.pixel_offset > size || header.rows > (size - header.pixel_offset) / header.columns) {
    std::abort();
  }
  return 0;
} catch (const std::runtime_error&) {
  return 0;
}
