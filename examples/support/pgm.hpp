#pragma once

#include "support/input_file.hpp"
#include "support/output_file.hpp"
#include "support/pgm_header.hpp"

#include <cstdint>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>

namespace seam::examples {

/// A memory-mapped 8-bit binary PGM image.
class pgm_input {
 public:
  /// @throws std::runtime_error naming the file and the cause.
  explicit pgm_input(const std::string& path)
      : file_{path}, header_{parse_pgm(file_.text(), path)} {}

  [[nodiscard]] std::size_t rows() const noexcept { return header_.rows; }
  [[nodiscard]] std::size_t columns() const noexcept { return header_.columns; }
  [[nodiscard]] int max_value() const noexcept { return header_.max_value; }
  [[nodiscard]] const input_file& file() const noexcept { return file_; }

  /// Dense and row-major.
  [[nodiscard]] std::span<const std::uint8_t> pixels() const noexcept {
    return file_.bytes().subspan(header_.pixel_offset, rows() * columns());
  }

 private:
  input_file file_;
  pgm_header header_;
};

/// A memory-mapped PGM image that appears under its name only at `commit()`.
class pgm_output {
 public:
  /// @throws std::runtime_error naming the file and the cause.
  pgm_output(const std::string& path, std::size_t rows, std::size_t columns, int max_value = 255)
      : header_{"P5\n" + std::to_string(columns) + ' ' + std::to_string(rows) + '\n' +
                std::to_string(max_value) + '\n'},
        file_{path, file_size(path, rows, columns)} {
    std::memcpy(file_.bytes().data(), header_.data(), header_.size());
  }

  /// An image shaped like `source`. @throws std::runtime_error also if `path` is `source`'s file.
  pgm_output(const std::string& path, const pgm_input& source)
      : pgm_output{apart_from(source, path), source.rows(), source.columns(), source.max_value()} {}

  /// Dense and row-major.
  [[nodiscard]] std::span<std::uint8_t> pixels() const noexcept {
    return file_.bytes().subspan(header_.size());
  }

  /// @throws std::system_error
  void commit() { file_.commit(); }

 private:
  static std::string apart_from(const pgm_input& source, const std::string& path) {
    if (source.file().is_at(path)) {
      throw std::runtime_error{path + ": the input and the output are one file; name another"};
    }
    return path;
  }

  [[nodiscard]] std::size_t file_size(const std::string& path, std::size_t rows,
                                      std::size_t columns) const {
    if (rows == 0 || columns == 0 || rows > (PTRDIFF_MAX - header_.size()) / columns) {
      throw std::runtime_error{path + ": an image cannot have " + std::to_string(columns) + " x " +
                               std::to_string(rows) + " pixels"};
    }
    return header_.size() + rows * columns;
  }

  std::string header_;
  output_file file_;
};

}  // namespace seam::examples
