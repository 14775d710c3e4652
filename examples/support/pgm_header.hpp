#pragma once

#include "support/foreign_format.hpp"

#include <charconv>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace seam::examples {

/// The shape of an 8-bit binary PGM image, and where in its file the pixels start.
struct pgm_header {
  std::size_t rows;
  std::size_t columns;
  int max_value;
  std::size_t pixel_offset;
};

namespace detail {

class pgm_parser {
 public:
  pgm_parser(std::string_view contents, std::string_view name) : text_{contents}, name_{name} {}

  pgm_header parse() {
    if (!text_.starts_with("P5")) {
      const std::string format{foreign_format(text_)};
      fail("not a binary PGM image: it " +
           (format.empty() ? "does not start with P5" : "is " + format) +
           "; make one with `convert IN -depth 8 OUT.pgm`");
    }
    at_ = 2;
    const std::size_t columns = number("width");
    const std::size_t rows = number("height");
    const std::size_t max_value = number("maximum grey value");
    if (max_value > 255) {
      fail("its grey values go up to " + std::to_string(max_value) +
           ", beyond 8 bits; reduce them with `pamdepth 255`");
    }
    skip_comment();
    char separator = text_[at_++];
    // Where the header's other lines end in CR LF, so does its last.
    if (separator == '\r' && text_.substr(at_).starts_with('\n') &&
        text_.substr(0, at_).find("\r\n") != std::string_view::npos) {
      separator = text_[at_++];
    }
    const std::size_t present = text_.size() - at_;
    const std::string shape = std::to_string(columns) + " x " + std::to_string(rows) + " pixels";
    if (rows > present / columns) {
      fail("truncated: the header promises " + shape + ", but only " + std::to_string(present) +
           " bytes follow; fetch or save the file again");
    }
    return {rows, columns, static_cast<int>(max_value),
            pixel_offset(present - rows * columns, separator, shape)};
  }

 private:
  static constexpr std::string_view blanks = " \t\n\v\f\r";

  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error{std::string{name_} + ": " + cause};
  }

  void expect_more() const {
    if (at_ >= text_.size()) fail("truncated inside the header; fetch or save the file again");
  }

  [[nodiscard]] bool at_separator() const {
    return text_[at_] == '#' || blanks.find(text_[at_]) != std::string_view::npos;
  }

  /// Stops at the comment's line end.
  void skip_comment() {
    if (text_[at_] == '#') at_ = text_.find_first_of("\r\n", at_);
    expect_more();
  }

  std::size_t number(const std::string& what) {
    for (expect_more(); at_separator(); expect_more()) {
      skip_comment();
      ++at_;
    }
    std::size_t value = 0;
    const auto [end, status] =
        std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
    if (status == std::errc::result_out_of_range) fail("the header's " + what + " is absurd");
    at_ = static_cast<std::size_t>(end - text_.data());
    expect_more();
    if (value == 0 || !at_separator()) {
      fail("the header's " + what + " is not a positive whole number");
    }
    return value;
  }

  /// The format puts one blank before the pixels, but writers add blanks on either side of them,
  /// and a pixel can look like one. The file's length tells how many there are.
  [[nodiscard]] std::size_t pixel_offset(std::size_t surplus, char separator,
                                         const std::string& shape) const {
    const auto is_blank = [](std::string_view bytes) {
      return bytes.find_first_not_of(blanks) == std::string_view::npos;
    };
    const std::size_t crlf = surplus > 0 && separator == '\r' && text_[at_] == '\n' ? 1 : 0;
    const bool trail = is_blank(text_.substr(text_.size() - (surplus - crlf)));
    const bool lead = is_blank(text_.substr(at_, surplus));
    // Blanks may follow the pixels of a header that has ended its line, or else be that line's end.
    const bool line_open = separator != '\n' && separator != '\r';
    if (trail && !(lead && line_open && surplus != 0)) return at_ + crlf;
    if (lead && !trail) return at_ + surplus;
    if (is_blank(text_.substr(at_, 1)) && is_blank(text_.substr(text_.size() - 1))) {
      fail("blanks before and after the pixels hide where they start; save the file again");
    }
    fail("it holds " + std::to_string(surplus) + " bytes more than " + shape +
         ": the size is wrong, or it has several images, or it was copied as text; save it again");
  }

  std::string_view text_;
  std::string_view name_;
  std::size_t at_ = 0;
};

}  // namespace detail

/// Reads the header of a whole PGM file, and checks that its pixels are all there.
/// @throws std::runtime_error naming `name` and the cause.
inline pgm_header parse_pgm(std::string_view contents, std::string_view name) {
  return detail::pgm_parser{contents, name}.parse();
}

}  // namespace seam::examples
