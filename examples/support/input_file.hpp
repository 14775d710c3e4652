#pragma once

#include "support/file_descriptor.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace seam::examples {

/// A file as one string for a parser. It is mapped, so only what the parser looks at is read, and
/// it must not shrink meanwhile. Arrays in a file are for `seam::file_array`.
class input_file {
 public:
  /// @throws std::runtime_error naming the file and the cause.
  explicit input_file(const std::string& path) {
    // Asked first, because opening a pipe would wait for a writer.
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) throw_file_error(path, "cannot open");
    if (S_ISDIR(status.st_mode)) throw std::runtime_error{path + ": is a folder; name a file"};
    if (!S_ISREG(status.st_mode)) {
      throw std::runtime_error{path + ": a pipe or device cannot be mapped; save it to a file"};
    }
    const file_descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC), path, "cannot open"};
    if (::fstat(file.get(), &status) != 0) throw_file_error(path, "cannot examine");
    size_ = static_cast<std::size_t>(status.st_size);
    if (size_ == 0) return;
    data_ = ::mmap(nullptr, size_, PROT_READ, MAP_SHARED, file.get(), 0);
    if (data_ == MAP_FAILED) throw_file_error(path, "cannot map the file");
  }
  input_file(const input_file&) = delete;
  input_file& operator=(const input_file&) = delete;
  ~input_file() {
    if (size_ != 0) ::munmap(data_, size_);
  }

  [[nodiscard]] std::string_view text() const noexcept {
    return {static_cast<const char*>(data_), size_};
  }

 private:
  void* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace seam::examples
