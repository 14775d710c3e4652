#pragma once

#include "support/csr_matrix.hpp"
#include "support/foreign_format.hpp"
#include "support/input_file.hpp"
#include "support/matrix_market_text.hpp"
#include "support/quoted_word.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// The libraries that read this format give wrong matrices without an error. CHOLMOD 3 and Eigen 3.4
// read the values 1.5D+01 and 1,5 as 1.5 and 1, and double a symmetric file's entries if it has
// both triangles. Eigen also accepts a truncated file, and CHOLMOD's errors name no line of the
// file.
namespace seam::examples {
namespace detail {

class matrix_market_parser {
 public:
  matrix_market_parser(std::string_view contents, std::string_view name) : text_{contents, name} {}

  csr_matrix parse() {
    read_banner();
    read_sizes();
    if (array_) {
      read_array();
    } else {
      read_coordinates();
    }
    if (text_.next_data_line()) {
      text_.fail("more than the " + std::to_string(count_) +
                 " entries declared; correct the size line or the symmetry");
    }
    return to_csr(rows_, columns_, std::move(entries_));
  }

 private:
  /// Both triangles together must fit 32-bit offsets.
  static constexpr std::size_t max_size = INT32_MAX / 2;

  void read_banner() {
    const std::string format{foreign_format(text_.rest())};
    const std::string first = text_.next_nonblank_line() ? text_.lower_case_word() : "";
    // printf("%%MatrixMarket") writes the second spelling.
    if (first != "%%matrixmarket" && first != "%matrixmarket") {
      if (first.starts_with("%%matrixmarket")) {
        text_.fail("the banner starts with " + quoted_word(first) +
                   "; put plain spaces between its words");
      }
      text_.fail("expected '%%MatrixMarket matrix coordinate real general' or the like" +
                 (format.empty() ? "" : ", but the file is " + format));
    }
    text_.keyword("object", {"matrix"});
    array_ = text_.keyword("format", {"coordinate", "array"}) == "array";
    const std::string field =
        text_.keyword("field", {"real", "double", "integer", "unsigned-integer", "pattern"});
    // A real matrix that is Hermitian is symmetric.
    const std::string symmetry =
        text_.keyword("symmetry", {"general", "symmetric", "skew-symmetric", "hermitian"});
    text_.end_line("%%MatrixMarket matrix FORMAT FIELD SYMMETRY");
    pattern_ = field == "pattern";
    mirrored_ = symmetry != "general";
    skew_ = symmetry == "skew-symmetric";
    if (pattern_ && (array_ || skew_)) {
      text_.fail("a pattern has no values, so it cannot be " + (array_ ? "an array" : symmetry) +
                 "; save the matrix as 'real'");
    }
  }

  void read_sizes() {
    const char* form = array_ ? "ROWS COLUMNS" : "ROWS COLUMNS ENTRIES";
    if (!text_.next_data_line()) {
      text_.fail(std::string{"truncated: the line '"} + form + "' is missing");
    }
    rows_ = text_.integer("row count", 1, max_size);
    columns_ = text_.integer("column count", 1, max_size);
    count_ = array_ ? array_count() : text_.integer("entry count", 0, max_size);
    text_.end_line(form);
    if (mirrored_ && rows_ != columns_) text_.fail("a matrix with a symmetry must be square");
    check_room();
  }

  [[nodiscard]] std::size_t array_count() const {
    if (!mirrored_) return rows_ * columns_;
    return rows_ * (skew_ ? rows_ - 1 : rows_ + 1) / 2;
  }

  /// Bounds the memory needed by the length of the file, before anything is allocated.
  void check_room() const {
    const std::size_t shortest_entry = array_     ? sizeof "1"
                                       : pattern_ ? sizeof "1 1"
                                                  : sizeof "1 1 1";
    if (count_ > (text_.rest().size() + 1) / shortest_entry) {
      text_.fail("truncated: " + std::to_string(count_) + " entries are declared, but only " +
                 std::to_string(text_.rest().size()) +
                 " bytes follow; fetch or save the file again");
    }
    if (count_ > max_size) text_.fail("the array is too large; save it as 'coordinate'");
    constexpr std::size_t max_empty = std::size_t{1} << 20;
    if (std::max(rows_, columns_) > 2 * count_ + max_empty) {
      text_.fail("over a million rows or columns would be empty; correct the size line");
    }
  }

  /// Column after column, each from the top of what its symmetry leaves to be said.
  void read_array() {
    for (std::size_t column = 0; column < columns_; ++column) {
      const std::size_t top = skew_ ? column + 1 : mirrored_ ? column : 0;
      for (std::size_t row = top; row < rows_; ++row) {
        start_entry();
        const double value = text_.real();
        text_.end_line("VALUE");
        if (value != 0) add(row, column, value);
      }
    }
  }

  void read_coordinates() {
    entries_.reserve(mirrored_ ? 2 * count_ : count_);
    bool lower = false;
    bool upper = false;
    while (started_ < count_) {
      start_entry();
      const std::size_t row = text_.integer("row", 1, rows_) - 1;
      const std::size_t column = text_.integer("column", 1, columns_) - 1;
      const double value = pattern_ ? 1 : text_.real();
      text_.end_line(pattern_ ? "ROW COLUMN" : "ROW COLUMN VALUE");
      if (row != column) (row > column ? lower : upper) = true;
      if (mirrored_ && lower && upper) {
        text_.fail("a symmetric file lists one triangle, and this has both; declare it 'general'");
      }
      if (skew_ && row == column && value != 0) {
        text_.fail("a skew-symmetric matrix has zeros on its diagonal; correct the symmetry");
      }
      add(row, column, value);
    }
  }

  void start_entry() {
    if (!text_.next_data_line()) {
      text_.fail("truncated after " + std::to_string(started_) + " of " + std::to_string(count_) +
                 " entries; fetch or save the file again");
    }
    ++started_;
  }

  void add(std::size_t row, std::size_t column, double value) {
    const auto i = static_cast<std::int32_t>(row);
    const auto j = static_cast<std::int32_t>(column);
    entries_.push_back({i, j, value});
    if (mirrored_ && i != j) entries_.push_back({j, i, skew_ ? -value : value});
  }

  matrix_market_text text_;
  bool array_ = false;
  bool pattern_ = false;
  bool mirrored_ = false;  // The file lists one triangle.
  bool skew_ = false;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::size_t count_ = 0;
  std::size_t started_ = 0;
  std::vector<matrix_entry> entries_;
};

}  // namespace detail

/// Reads a real matrix in Matrix Market's format, and gives it back with both triangles.
///
/// - Formats: coordinate, whose repeated entries are added, and array, whose zeros are left out.
/// - Fields: real, double, integer, SciPy's unsigned-integer, and pattern, whose entries are 1.
/// - Symmetries: general, symmetric, skew-symmetric, and hermitian, which is symmetric here.
/// - Text: any letter case and line end, blank lines, comments, and Fortran's exponents.
///
/// It refuses complex matrices, vectors, compressed files, values that are not finite, several
/// entries on a line, and entries that contradict the banner or the size line.
/// @throws std::runtime_error naming `name`, the line and the cause.
inline csr_matrix parse_matrix_market(std::string_view contents, std::string_view name) {
  return detail::matrix_market_parser{contents, name}.parse();
}

/// `parse_matrix_market` of a file. @throws std::runtime_error
inline csr_matrix read_matrix_market(const std::string& path) {
  return parse_matrix_market(input_file{path}.text(), path);
}

}  // namespace seam::examples
