#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <system_error>

namespace seam::examples {

/// A file or a folder that is made in a hidden folder, and gets its name only when it is whole.
/// `seam::file_draft` cannot serve here: libhdf5 needs a path, and a Zarr array is many files.
class output_draft {
 public:
  /// Only a file may replace a file, and only a Zarr array a Zarr array.
  output_draft(const std::string& name, bool is_folder, bool replace)
      : name_{std::filesystem::weakly_canonical(std::filesystem::absolute(name))},
        hidden_{name_.parent_path() / ".volume_filter-XXXXXX"},
        is_folder_{is_folder},
        replace_{replace} {
    refuse_if_taken();
    if (::mkdtemp(hidden_.data()) != nullptr) return;
    throw std::system_error{errno, std::generic_category(), "cannot create '" + name + "'"};
  }

  output_draft(const output_draft&) = delete;
  output_draft& operator=(const output_draft&) = delete;
  ~output_draft() {
    std::error_code ignored;
    if (!holds_old_) std::filesystem::remove_all(hidden_, ignored);
  }

  /// Where to make it.
  [[nodiscard]] std::string path() const { return hidden_ + "/new"; }

  void publish() {
    refuse_if_taken();
    if (exists(name_)) {
      std::filesystem::permissions(path(), status(name_).permissions());
      if (is_folder_) std::filesystem::rename(name_, hidden_ + "/old");
      holds_old_ = is_folder_;  // If the next step fails, its message shows where that is.
    }
    std::filesystem::rename(path(), name_);
    holds_old_ = false;
  }

 private:
  void refuse_if_taken() const {
    if (!exists(name_)) return;
    const bool alike = is_folder_ ? is_zarr_array() : is_regular_file(name_);
    if (alike && replace_) return;
    throw std::runtime_error{"'" + name_.string() + "' exists" +
                             (alike ? "; remove it, or give --replace"
                                    : ", and is not of the output's kind; name another")};
  }

  /// A group of version 3 has a zarr.json too, and may hold any number of arrays.
  [[nodiscard]] bool is_zarr_array() const {
    if (exists(name_ / ".zarray")) return true;
    std::ifstream file{name_ / "zarr.json"};
    const std::string text{std::istreambuf_iterator<char>{file}, {}};
    return text.find("\"chunk_grid\"") != std::string::npos &&
           text.find("\"group\"") == std::string::npos;
  }

  std::filesystem::path name_;
  std::string hidden_;
  bool is_folder_;
  bool replace_;
  bool holds_old_ = false;
};

}  // namespace seam::examples
