#pragma once

#include "support/file_mapping.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace seam::examples {

/// A file mapped for reading, so it may be far larger than memory. It must not shrink meanwhile.
class input_file {
 public:
  /// @throws std::runtime_error naming the file and the cause.
  explicit input_file(const std::string& path)
      // Without O_NONBLOCK, opening a pipe would wait for a writer before it can be refused.
      : file_{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), path, "cannot open"} {
    if (::fstat(file_.descriptor(), &status_) != 0) throw_file_error(path, "cannot examine");
    if (S_ISDIR(status_.st_mode)) throw std::runtime_error{path + ": is a folder; name a file"};
    if (!S_ISREG(status_.st_mode)) {
      throw std::runtime_error{path + ": a pipe or device cannot be mapped; save it to a file"};
    }
    file_.map(static_cast<std::size_t>(status_.st_size), PROT_READ, path);
  }

  [[nodiscard]] std::span<const std::uint8_t> bytes() const noexcept { return file_.bytes(); }

  [[nodiscard]] std::string_view text() const noexcept {
    return {reinterpret_cast<const char*>(bytes().data()), bytes().size()};
  }

  /// Whether `path` leads to this file, by any spelling or link.
  [[nodiscard]] bool is_at(const std::string& path) const noexcept {
    struct stat other{};
    return ::stat(path.c_str(), &other) == 0 && other.st_dev == status_.st_dev &&
           other.st_ino == status_.st_ino;
  }

 private:
  file_mapping file_;
  struct stat status_{};
};

}  // namespace seam::examples
