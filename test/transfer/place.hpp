#pragma once

// Names the ends of copies at run time, so that one loop can go through every pair.
#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <seam/shape/box.hpp>

namespace seam::test::transfers {

/// What holds an array.
enum class holder : unsigned char {
  vector,         ///< A `std::vector`.
  container,      ///< A `seam::vector` of the policy under test.
  buffer,         ///< A buffer of that policy.
  other_buffer,   ///< A buffer of a second policy of the same type.
  host_buffer,    ///< A buffer of `seam::host`.
  file,           ///< A `file_array`.
  source,         ///< A `box_source` with `write`.
  broken_source,  ///< One that throws.
  shrunken_file,  ///< A `file_array` whose file was emptied after it was opened.
};

/// Which of an array's elements are meant. A box of host memory is a `strided_view`.
enum class form : unsigned char { whole, slice, box };

/// Some elements of an array.
struct place {
  std::size_t array = 0;  ///< The array's number.
  form as = form::whole;
  bool lent = false;  ///< They are reached through a loan of the whole array.
  /// Unless the form is a box, the elements start at its origin and then follow without gaps.
  box<2> shape{};

  [[nodiscard]] std::size_t rows() const { return shape.part[0]; }
  [[nodiscard]] std::size_t columns() const { return shape.part[1]; }
  [[nodiscard]] std::size_t size() const { return rows() * columns(); }
  [[nodiscard]] std::size_t first() const { return start_of_row(0); }
  [[nodiscard]] std::size_t end() const { return start_of_row(rows() - 1) + columns(); }

  [[nodiscard]] std::size_t start_of_row(std::size_t row) const {
    const std::size_t width = shape.extents[1];
    return shape.origin[0] * width + shape.origin[1] + row * (as == form::box ? width : columns());
  }

  /// These elements of a plain array.
  [[nodiscard]] std::vector<int> gather(const std::vector<int>& all) const {
    std::vector<int> values;
    for (std::size_t row = 0; row < rows(); ++row) {
      const int* const start = all.data() + start_of_row(row);
      values.insert(values.end(), start, start + columns());
    }
    return values;
  }

  /// Sets these elements of a plain array.
  void scatter(const std::vector<int>& values, std::vector<int>& all) const {
    for (std::size_t row = 0; row < rows(); ++row) {
      std::copy_n(values.data() + row * columns(), columns(), all.data() + start_of_row(row));
    }
  }
};

inline place whole_array(std::size_t array, const coordinates<2>& extents) {
  return {array, form::whole, false, {extents, {0, 0}, extents}};
}

inline bool is_buffer(holder of) {
  return of == holder::buffer || of == holder::other_buffer || of == holder::host_buffer;
}

inline bool is_source(holder of) { return of == holder::source || of == holder::broken_source; }

/// Whether the rig's kernel can work on the array.
inline bool is_lendable(holder of) {
  return of == holder::container || of == holder::buffer || of == holder::other_buffer;
}

inline std::string describe(holder of, const place& part) {
  constexpr const char* holders[] = {"vector",       "container",     "buffer",
                                     "other_buffer", "host_buffer",   "file",
                                     "source",       "broken_source", "shrunken_file"};
  constexpr const char* forms[] = {" whole ", " slice ", " box "};
  return (part.lent ? "lent " : "") + std::string{holders[static_cast<int>(of)]} + '#' +
         std::to_string(part.array) + forms[static_cast<int>(part.as)] +
         std::to_string(part.rows()) + 'x' + std::to_string(part.columns()) + " at " +
         std::to_string(part.first());
}

/// The first difference in words, or "" if there is none. Catch2 would print every element.
inline std::string difference(const std::vector<int>& got, const std::vector<int>& expected) {
  if (got == expected) return "";
  if (got.size() != expected.size()) return "the sizes differ";
  const auto [wrong, right] = std::mismatch(got.begin(), got.end(), expected.begin());
  return "element " + std::to_string(wrong - got.begin()) + " is " + std::to_string(*wrong) +
         " and not " + std::to_string(*right);
}

}  // namespace seam::test::transfers
