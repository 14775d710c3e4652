#pragma once

#include "support/csr_matrix.hpp"
#include "support/foreign_format.hpp"
#include "support/input_file.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace seam::examples {
namespace detail {

class matrix_market_parser {
 public:
  matrix_market_parser(std::string_view contents, std::string_view name)
      : rest_{contents}, name_{name} {}

  csr_matrix parse() {
    const bool symmetric = banner();
    if (!next_data_line()) fail("truncated: the line 'ROWS COLUMNS ENTRIES' is missing");
    const std::size_t rows = integer("row count", 1, max_size);
    const std::size_t columns = integer("column count", 1, max_size);
    const std::size_t count = integer("entry count", 0, max_size);
    end_line();
    check_sizes(rows, columns, count, symmetric);

    std::vector<matrix_entry> entries;
    entries.reserve(symmetric ? 2 * count : count);
    bool lower = false;
    bool upper = false;
    for (std::size_t read = 0; read < count; ++read) {
      if (!next_data_line()) {
        fail("truncated after " + std::to_string(read) + " of " + std::to_string(count) +
             " entries; fetch or save the file again");
      }
      const auto row = static_cast<std::int32_t>(integer("row", 1, rows) - 1);
      const auto column = static_cast<std::int32_t>(integer("column", 1, columns) - 1);
      const double value = real();
      end_line();
      entries.push_back({row, column, value});
      if (symmetric && row != column) {
        entries.push_back({column, row, value});
        (row > column ? lower : upper) = true;
        if (lower && upper) {
          fail("a symmetric file lists one triangle, and this has both; declare it 'general'");
        }
      }
    }
    if (next_data_line()) {
      fail("more than the " + std::to_string(count) + " entries declared; correct the size line");
    }
    return to_csr(rows, columns, std::move(entries));
  }

 private:
  /// Both triangles together must fit 32-bit offsets.
  static constexpr std::size_t max_size = INT32_MAX / 2;
  static constexpr std::string_view blanks = " \t\v\f";

  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error{std::string{name_} + ": line " +
                             std::to_string(std::max<std::size_t>(line_number_, 1)) + ": " + cause};
  }

  /// Short and printable, whatever the file holds.
  static std::string quoted(std::string_view word) {
    std::string shown{word.substr(0, 40)};
    std::replace_if(shown.begin(), shown.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
    return word.empty() ? "missing" : '\'' + shown + '\'';
  }

  static std::string lower_case(std::string_view word) {
    std::string lower{word};
    for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return lower;
  }

  /// Lines end in LF, CRLF or CR.
  bool next_nonblank_line() {
    do {
      if (rest_.empty()) return false;
      line_ = rest_.substr(0, rest_.find_first_of("\r\n"));
      rest_.remove_prefix(line_.size());
      rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : rest_.empty() ? 0 : 1);
      ++line_number_;
      skip_blanks();
    } while (line_.empty());
    return true;
  }

  bool next_data_line() {
    while (next_nonblank_line()) {
      if (!line_.starts_with('%')) return true;
    }
    return false;
  }

  void skip_blanks() {
    line_.remove_prefix(std::min(line_.find_first_not_of(blanks), line_.size()));
  }

  std::string_view word() {
    const std::string_view found = line_.substr(0, line_.find_first_of(blanks));
    line_.remove_prefix(found.size());
    skip_blanks();
    return found;
  }

  void end_line() {
    if (!line_.empty() && !line_.starts_with('%')) {
      fail("unexpected " + quoted(word()) + " at the end of the line");
    }
  }

  std::string keyword(const std::string& what, std::initializer_list<std::string_view> allowed) {
    std::string found = lower_case(word());
    std::string choices;
    for (const std::string_view choice : allowed) {
      if (found == choice) return found;
      choices += (choices.empty() ? "" : " or ") + quoted(choice);
    }
    fail("the " + what + " is " + quoted(found) + "; save the matrix as " + choices);
  }

  /// Returns whether the matrix is symmetric.
  bool banner() {
    if (rest_.starts_with("\xef\xbb\xbf")) rest_.remove_prefix(3);
    const std::string format{foreign_format(rest_)};
    const std::string first = next_nonblank_line() ? lower_case(word()) : "";
    // printf("%%MatrixMarket") writes the second spelling.
    if (first != "%%matrixmarket" && first != "%matrixmarket") {
      fail("expected '%%MatrixMarket matrix coordinate real general' or the like" +
           (format.empty() ? "" : ", but the file is " + format));
    }
    keyword("object", {"matrix"});
    keyword("format", {"coordinate"});
    keyword("field", {"real", "double", "integer"});
    const bool symmetric = keyword("symmetry", {"general", "symmetric"}) == "symmetric";
    end_line();
    return symmetric;
  }

  /// Bounds the memory needed by the length of the file, before anything is allocated.
  void check_sizes(std::size_t rows, std::size_t columns, std::size_t count, bool symmetric) const {
    if (symmetric && rows != columns) fail("a symmetric matrix must be square");
    constexpr std::size_t shortest_entry = sizeof "1 1 1";
    if (count > (rest_.size() + 1) / shortest_entry) {
      fail("truncated: " + std::to_string(count) + " entries are declared, but only " +
           std::to_string(rest_.size()) + " bytes follow; fetch or save the file again");
    }
    constexpr std::size_t max_empty = std::size_t{1} << 20;
    if (std::max(rows, columns) > 2 * count + max_empty) {
      fail("over a million rows or columns would be empty; correct the size line");
    }
  }

  /// Whether all of `text` is one number. `from_chars` alone refuses a plus sign.
  template <class T>
  static bool convert(std::string_view text, T& value) {
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
    return status == std::errc{} && end == text.data() + text.size();
  }

  std::size_t integer(const char* what, std::size_t least, std::size_t most) {
    const std::string_view text = word();
    std::size_t value = 0;
    if (!convert(text, value) || value < least || value > most) {
      fail(std::string{"the "} + what + " is " + quoted(text) +
           "; it must be a whole number from " + std::to_string(least) + " to " +
           std::to_string(most));
    }
    return value;
  }

  double real() {
    const std::string_view text = word();
    // Fortran writes 1.5D+03.
    std::string spelling = lower_case(text);
    std::replace(spelling.begin(), spelling.end(), 'd', 'e');
    double value = 0;
    if (!convert(spelling, value) || !std::isfinite(value)) {
      fail("the value is " + quoted(text) + "; it must be a finite number such as -1.5e3");
    }
    return value;
  }

  std::string_view rest_;
  std::string_view name_;
  std::string_view line_;
  std::size_t line_number_ = 0;
};

}  // namespace detail

/// Reads a real or integer, general or symmetric matrix in Matrix Market's coordinate format.
/// A symmetric one comes back with both triangles.
/// @throws std::runtime_error naming `name`, the line and the cause.
inline csr_matrix parse_matrix_market(std::string_view contents, std::string_view name) {
  return detail::matrix_market_parser{contents, name}.parse();
}

/// `parse_matrix_market` of a file. @throws std::runtime_error
inline csr_matrix read_matrix_market(const std::string& path) {
  return parse_matrix_market(input_file{path}.text(), path);
}

}  // namespace seam::examples
