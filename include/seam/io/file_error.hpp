#pragma once

#include <string>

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

}  // namespace seam
