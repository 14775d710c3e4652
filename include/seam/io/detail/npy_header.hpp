#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <seam/io/npy_info.hpp>
#include <seam/memory/error.hpp>
#include <seam/shape/size.hpp>

// The header of a .npy file: a magic string, a version, a length, and a Python dictionary.
namespace seam::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
/// The bytes from which `npy_header_bytes` can tell.
inline constexpr std::size_t npy_preamble_bytes = 12;

/// A dtype of one number. Its `kind` is NumPy's letter, or 0 for any other dtype.
struct npy_type {
  char kind = 0;
  std::size_t bytes = 0;
  bool swapped = false;  // It has the other byte order than this machine.

  bool operator==(const npy_type&) const = default;
};

inline npy_type parse_npy_type(std::string_view dtype) noexcept {
  const bool swapped = dtype.starts_with(std::endian::native == std::endian::little ? '>' : '<');
  if (dtype.find_first_of("<>|=") == 0) dtype.remove_prefix(1);
  for (const std::string_view known :
       {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"}) {
    if (dtype != known) continue;
    const std::size_t bytes = known == "c16" ? 16 : static_cast<std::size_t>(known[1] - '0');
    return {known[0], bytes, swapped && bytes > 1};
  }
  return {};
}

/// As "<f4". The type has this machine's byte order.
inline std::string npy_dtype_text(const npy_type& type) {
  const char order = type.bytes == 1 ? '|' : std::endian::native == std::endian::little ? '<' : '>';
  return std::string{order, type.kind} + std::to_string(type.bytes);
}

/// As "(3, 4)" or "(3,)".
inline std::string npy_shape_text(const std::vector<std::size_t>& shape) {
  std::string text = "(";
  for (const std::size_t each : shape) text += (text.size() > 1 ? ", " : "") + std::to_string(each);
  return text + (shape.size() == 1 ? ",)" : ")");
}

/// The start of a message about the array in a file. It is short and printable whatever the file.
inline std::string describe_npy(const std::string& path, const npy_info& info) {
  constexpr std::size_t longest = 200;
  const auto shown = [](std::string text) {
    if (text.size() > longest) text = text.substr(0, longest) + "...";
    std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, '?');
    return text;
  };
  return "'" + path + "' has dtype " + shown(info.dtype) + " and shape " +
         shown(npy_shape_text(info.shape));
}

/// Reads the Python literals that a header may hold.
class npy_dictionary {
 public:
  npy_dictionary(std::string_view text, std::size_t start, const std::string& path) noexcept
      : text_{text}, at_{start}, path_{path} {}

  npy_info parse() {
    npy_info info;
    std::vector<std::string_view> missing{"descr", "fortran_order", "shape"};
    expect("{");
    while (!take("}")) {
      const std::string_view key = quoted();
      if (std::erase(missing, key) == 0) fail("'descr', 'fortran_order' or 'shape', each once");
      expect(":");
      if (key == "descr") {
        info.dtype = dtype();
      } else if (key == "shape") {
        info.shape = shape();
      } else if (info.fortran_order = take("True"); !info.fortran_order && !take("False")) {
        fail("True or False");
      }
      if (!take(",") && peek() != '}') fail("',' or '}'");
    }
    if (!missing.empty()) fail("the key '" + std::string{missing.front()} + "'");
    if (peek(); at_ != text_.size()) fail("the end of the header");
    return info;
  }

 private:
  [[noreturn]] void fail(const std::string& wanted) const {
    throw error{"'" + path_ + "' has a damaged .npy header: expected " + wanted + " at byte " +
                std::to_string(at_) + "; save the array again"};
  }

  /// Skips white space, and returns the next character, or 0 at the end.
  char peek() noexcept {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  bool take(std::string_view word) noexcept {
    peek();
    if (!text_.substr(at_).starts_with(word)) return false;
    at_ += word.size();
    return true;
  }

  void expect(std::string_view word) {
    if (!take(word)) fail("'" + std::string{word} + "'");
  }

  std::string_view quoted() {
    const char quote = peek();
    if (quote != '\'' && quote != '"') fail("a string");
    for (std::size_t end = at_ + 1; end < text_.size(); end += text_[end] == '\\' ? 2U : 1U) {
      if (text_[end] != quote) continue;
      const std::size_t first = std::exchange(at_, end + 1) + 1;
      return text_.substr(first, end - first);
    }
    fail("a string that ends");
  }

  /// A string, or the text of the list that describes a structure.
  std::string_view dtype() {
    if (peek() != '[' && peek() != '(') return quoted();
    const std::size_t first = at_;
    std::size_t depth = 0;
    do {
      const char next = peek();
      if (at_ == text_.size()) fail("the end of the dtype");
      if (next == '\'' || next == '"') {
        quoted();
        continue;
      }
      if (next == '[' || next == '(') ++depth;
      if (next == ']' || next == ')') --depth;
      ++at_;
    } while (depth != 0);
    return text_.substr(first, at_ - first);
  }

  std::vector<std::size_t> shape() {
    constexpr std::size_t most_axes = 64;  // NumPy's limit.
    std::vector<std::size_t> extents;
    expect("(");
    while (!take(")")) {
      if (extents.size() == most_axes) fail("at most 64 axes");
      peek();
      const char* const first = text_.data() + at_;
      const auto [end, code] =
          std::from_chars(first, text_.data() + text_.size(), extents.emplace_back());
      if (code != std::errc{}) fail("an extent");
      at_ += static_cast<std::size_t>(end - first);
      take("L");  // Python 2 wrote that after a long integer.
      if (!take(",") && peek() != ')') fail("',' or ')'");
    }
    return extents;
  }

  std::string_view text_;
  std::size_t at_;
  const std::string& path_;
};

/// The length of the whole header, from the first `npy_preamble_bytes` of a file, or all it has.
/// @throws error unless the file is a .npy that holds a header of that length.
inline std::size_t npy_header_bytes(std::string_view start, std::uint64_t file_bytes,
                                    const std::string& path) {
  constexpr std::size_t longest = std::size_t{1} << 20U;
  if (start.starts_with("PK")) {
    throw error{"'" + path + "' is a zip archive, such as a .npz; unzip it, and open a .npy of it"};
  }
  if (!start.starts_with(npy_magic) || start.size() < npy_preamble_bytes) {
    throw error{"'" + path + "' does not begin as a .npy file; file_array reads raw elements"};
  }
  const auto byte = [&](std::size_t at) -> std::uint64_t {
    return static_cast<unsigned char>(start[at]);
  };
  if (byte(6) < 1 || byte(6) > 3 || byte(7) != 0) {
    throw error{"'" + path + "' is a .npy of version " + std::to_string(byte(6)) + "." +
                std::to_string(byte(7)) + "; save it as version 1.0, 2.0 or 3.0"};
  }
  const std::uint64_t low = byte(8) | byte(9) << 8U;
  const std::uint64_t bytes =
      byte(6) == 1 ? 10 + low : 12 + (low | byte(10) << 16U | byte(11) << 24U);
  if (bytes > file_bytes || bytes > longest || bytes < npy_preamble_bytes) {
    throw error{"'" + path + "' has " + std::to_string(file_bytes) +
                " bytes, and claims a .npy header of " + std::to_string(bytes) +
                ", which cannot be; save the array again"};
  }
  return static_cast<std::size_t>(bytes);
}

/// `header` has the length that `npy_header_bytes` gave.
/// @throws error if it is damaged, or if the file is too short for its array of numbers.
inline npy_info parse_npy_header(std::string_view header, std::uint64_t file_bytes,
                                 const std::string& path) {
  npy_info info = npy_dictionary{header, header[6] == 1 ? 10U : 12U, path}.parse();
  info.offset = header.size();
  const std::size_t element = parse_npy_type(info.dtype).bytes;
  // Strides must not overflow even in an empty array, whatever type it is converted to.
  std::size_t count = 1;
  for (const std::size_t extent : info.shape) {
    if (extent > max_bytes / 16 / count) {
      throw error{describe_npy(path, info) + ", which no file can hold; save the array again"};
    }
    count *= std::max<std::size_t>(extent, 1);
  }
  if (std::ranges::count(info.shape, 0U) == 0 && count * element > file_bytes - info.offset) {
    throw error{describe_npy(path, info) + ", which takes " + std::to_string(count * element) +
                " bytes, but only " + std::to_string(file_bytes - info.offset) +
                " follow its header; it was cut short, so copy or save it again"};
  }
  return info;
}

/// A header of version 1.0 for an array in C order, padded to a multiple of 64 bytes.
inline std::string make_npy_header(const npy_type& type, const std::vector<std::size_t>& shape) {
  std::string text = "{'descr': '" + npy_dtype_text(type) +
                     "', 'fortran_order': False, 'shape': " + npy_shape_text(shape) + ", }";
  text.resize(round_up(10 + text.size() + 1, 64) - 10, ' ');
  text.back() = '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size() & 0xFFU),
                                       static_cast<char>(text.size() >> 8U)};
  return std::string{npy_magic} + version_and_length + text;
}

}  // namespace seam::detail
