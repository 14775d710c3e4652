#pragma once

#include <string>
#include <system_error>

#include <seam/memory/error.hpp>

namespace seam {

/// The system has refused something that was asked of a file or a folder, which the message names.
class [[gnu::visibility("default")]] file_error : public error {
 public:
  /// `number` is an `errno`.
  file_error(const std::string& message, int number) : error{message}, number_{number} {}

  /// The `errno`, such as `ENOENT`.
  [[nodiscard]] int error_number() const noexcept { return number_; }

 private:
  int number_;
};

namespace detail {

/// `number` is an `errno`.
[[noreturn]] inline void throw_file_error(const char* verb, const std::string& path, int number) {
  throw file_error{
      std::string{"cannot "} + verb + " '" + path + "': " + std::generic_category().message(number),
      number};
}

}  // namespace detail

}  // namespace seam
