#include "volume_filter/volume_layout.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <stdexcept>

namespace seam::examples {
namespace {

constexpr bool little = std::endian::native == std::endian::little;

/// Converts with whichever of the types has that size.
template <class... Stored>
void convert(std::size_t bytes, const std::byte* samples, std::span<float> floats) {
  const auto attempt = [&](auto value) {
    if (sizeof value != bytes) return;
    for (std::size_t i = 0; i < floats.size(); ++i) {
      std::memcpy(&value, samples + i * sizeof value, sizeof value);
      floats[i] = static_cast<float>(value);
    }
  };
  (attempt(Stored{}), ...);
}

}  // namespace

sample_type parse_sample_type(const std::string& dtype, const std::string& path) {
  const std::string bare = dtype.substr(dtype.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const char* const known : {"u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f4", "f8"}) {
    if (bare != known) continue;
    const auto bytes = static_cast<std::size_t>(bare[1] - '0');
    return {bare[0], bytes, bytes > 1 && dtype[0] == (little ? '>' : '<')};
  }
  throw std::runtime_error{"'" + path + "' has the type " + bare +
                           "; save it as integers, float32 or float64"};
}

std::string dtype_of(const sample_type& type) {
  return std::string{little != type.swapped ? '<' : '>', type.kind} + std::to_string(type.bytes);
}

void swap_bytes(std::span<std::byte> bytes, std::size_t element) {
  for (std::size_t at = 0; at < bytes.size(); at += element) {
    std::ranges::reverse(bytes.subspan(at, element));
  }
}

void to_floats(const sample_type& type, const std::byte* samples, std::span<float> floats) {
  if (type.kind == 'u') {
    convert<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(type.bytes, samples, floats);
  } else if (type.kind == 'i') {
    convert<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(type.bytes, samples, floats);
  } else {
    convert<float, double>(type.bytes, samples, floats);
  }
}

}  // namespace seam::examples
