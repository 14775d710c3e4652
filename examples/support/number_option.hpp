#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace seam::examples {

/// The value of a command line's option.
/// @throws std::invalid_argument unless it is a number in that range.
inline std::size_t number_option(std::string_view option, std::string_view text, std::size_t least,
                                 std::size_t most = SIZE_MAX) {
  std::size_t value = 0;
  const auto [end, code] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (code == std::errc{} && end == text.data() + text.size() && value >= least && value <= most)
    return value;
  const std::string limit = most == SIZE_MAX ? " up" : " to " + std::to_string(most);
  throw std::invalid_argument{std::string{option} + " takes a number from " +
                              std::to_string(least) + limit + ", not '" + std::string{text} + "'"};
}

}  // namespace seam::examples
