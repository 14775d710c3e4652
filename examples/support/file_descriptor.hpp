#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace seam::examples {

/// Throws `std::system_error` for `code`, as "path: what: the system's words".
[[noreturn]] inline void throw_file_error(const std::string& path, const std::string& what,
                                          int code = errno) {
  throw std::system_error{code, std::generic_category(), path + ": " + what};
}

/// Owns a file descriptor.
class file_descriptor {
 public:
  /// Takes the result of `open`. @throws std::system_error if that is a failure.
  file_descriptor(int descriptor, const std::string& path, const char* failure)
      : descriptor_{descriptor} {
    if (descriptor < 0) throw_file_error(path, failure);
  }
  file_descriptor(const file_descriptor&) = delete;
  file_descriptor& operator=(const file_descriptor&) = delete;
  ~file_descriptor() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  /// False, with `errno` set, if an earlier write turns out to have failed.
  [[nodiscard]] bool close() noexcept { return ::close(std::exchange(descriptor_, -1)) == 0; }

  [[nodiscard]] int get() const noexcept { return descriptor_; }

 private:
  int descriptor_;
};

}  // namespace seam::examples
