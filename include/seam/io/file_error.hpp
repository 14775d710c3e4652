#pragma once

#include <stdexcept>
#include <string>

#include <seam/memory/error.hpp>

namespace seam {

/// The system has refused something that was asked of a file or a folder.
class [[gnu::visibility("default")]] file_error : public error {
 public:
  /// `number` is an `errno`.
  file_error(const std::string& message, int number, const std::string& path)
      : error{message}, number_{number}, path_{path} {}

  /// The `errno`, such as `ENOENT`.
  [[nodiscard]] int error_number() const noexcept { return number_; }
  /// The path of that file or folder.
  [[nodiscard]] const char* path() const noexcept { return path_.what(); }

 private:
  int number_;
  std::runtime_error path_;  // The standard's one string whose copy cannot throw.
};

}  // namespace seam
