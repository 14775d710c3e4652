#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <system_error>

namespace seam::examples {

/// Throws `std::system_error` for `code`, as "path: what: the system's words".
[[noreturn]] inline void throw_file_error(const std::string& path, const std::string& what,
                                          int code = errno) {
  throw std::system_error{code, std::generic_category(), path + ": " + what};
}

/// A file descriptor and the shared mapping of its file, released together.
class file_mapping {
 public:
  /// Takes the result of `open`. @throws std::system_error if that is a failure.
  file_mapping(int descriptor, const std::string& path, const char* failure)
      : descriptor_{descriptor} {
    if (descriptor < 0) throw_file_error(path, failure);
  }
  file_mapping(const file_mapping&) = delete;
  file_mapping& operator=(const file_mapping&) = delete;
  ~file_mapping() {
    if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
    ::close(descriptor_);
  }

  /// Maps the first `size` bytes; to be called once. @throws std::system_error
  void map(std::size_t size, int protection, const std::string& path) {
    if (size == 0) return;
    void* data = ::mmap(nullptr, size, protection, MAP_SHARED, descriptor_, 0);
    if (data == MAP_FAILED) throw_file_error(path, "cannot map the file");
    bytes_ = {static_cast<std::uint8_t*>(data), size};
#ifdef MADV_HUGEPAGE
    // Only advice: each fault then moves megabytes, which a file larger than memory needs to keep
    // the disk busy.
    ::madvise(data, size, MADV_HUGEPAGE);
#endif
  }

  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }
  [[nodiscard]] std::span<std::uint8_t> bytes() const noexcept { return bytes_; }

 private:
  int descriptor_;
  std::span<std::uint8_t> bytes_;
};

}  // namespace seam::examples
