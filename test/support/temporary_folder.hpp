#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>
#include <system_error>

namespace seam::test {

/// A fresh folder, removed with its contents.
class temporary_folder {
 public:
  // With Catch2's REQUIRE here, nvcc 13.0 never finishes compiling.
  temporary_folder() {
    if (::mkdtemp(root_.data()) == nullptr) {
      throw std::system_error{errno, std::generic_category(), root_};
    }
  }
  temporary_folder(const temporary_folder&) = delete;
  temporary_folder& operator=(const temporary_folder&) = delete;
  ~temporary_folder() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  [[nodiscard]] std::string path(const std::string& name) const { return root_ + '/' + name; }

  void write(const std::string& name, std::string_view contents) const {
    std::ofstream{path(name), std::ios::binary} << contents;
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    std::string contents(std::filesystem::file_size(path(name)), '\0');
    std::ifstream{path(name), std::ios::binary}.read(contents.data(), std::ssize(contents));
    return contents;
  }

  [[nodiscard]] std::ptrdiff_t file_count() const {
    return std::distance(std::filesystem::directory_iterator{root_}, {});
  }

 private:
  std::string root_ = std::filesystem::temp_directory_path() / "seam-XXXXXX";
};

}  // namespace seam::test
