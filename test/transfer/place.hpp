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
  vector,                ///< A `std::vector`.
  container,             ///< A `seam::vector` of the policy under test.
  buffer,                ///< A buffer of that policy.
  other_buffer,          ///< A buffer of a second policy of the same type.
  host_buffer,           ///< A buffer of `seam::host`.
  file,                  ///< A `file_array`.
  mapped_file,           ///< One that is read through `file_route::mapped`.
  doubles,               ///< A `std::vector<double>`, whose ends are all `converted<int>`.
  source,                ///< A `box_source` with `write`.
  broken_source,         ///< One that throws.
  shrunken_file,         ///< A `file` that was emptied after it was opened.
  shrunken_mapped_file,  ///< The same of a `mapped_file`.
};

/// Which of an array's elements are meant.
enum class form : unsigned char {
  whole,
  slice,
  box,         ///< Of host memory, it is a `strided_view`.
  transposed,  ///< A box of host memory that is taken for a column-major array.
  indexed,
};

/// The loan through which the elements are reached.
enum class lent : unsigned char {
  no,
  whole,   ///< One of the whole array.
  blocks,  ///< One of only the blocks of an indexed place.
};

/// Some elements of an array.
struct place {
  std::size_t array = 0;  ///< The array's number.
  form as = form::whole;
  lent through = lent::no;
  /// A slice starts at its origin, and then has no gaps. An indexed place has only its size.
  box<2> shape{};
  std::vector<std::size_t> blocks{};  ///< The indices of an indexed place.
  /// For a source on the host: `converted` passes it through a function that flips every bit.
  bool flipped = false;

  [[nodiscard]] bool is_lent() const { return through != lent::no; }
  [[nodiscard]] bool is_strided() const { return as == form::box || as == form::transposed; }
  [[nodiscard]] std::size_t rows() const { return shape.part[0]; }
  [[nodiscard]] std::size_t columns() const { return shape.part[1]; }
  [[nodiscard]] std::size_t size() const { return rows() * columns(); }
  [[nodiscard]] std::size_t block_length() const { return size() / blocks.size(); }

  /// The lowest element.
  [[nodiscard]] std::size_t first() const {
    if (as == form::indexed) return std::ranges::min(blocks) * block_length();
    if (as == form::transposed) return shape.origin[1] * shape.extents[0] + shape.origin[0];
    return shape.origin[0] * shape.extents[1] + shape.origin[1];
  }

  /// One past the highest.
  [[nodiscard]] std::size_t end() const {
    if (as == form::indexed) return (std::ranges::max(blocks) + 1) * block_length();
    if (as == form::transposed) return first() + (columns() - 1) * shape.extents[0] + rows();
    return first() + (as == form::box ? (rows() - 1) * shape.extents[1] + columns() : size());
  }

  /// These elements of a plain array.
  [[nodiscard]] std::vector<int> gather(const std::vector<int>& all) const {
    std::vector<int> values(size());
    int* to = values.data();
    for_each_run([&](std::size_t start, std::size_t count, std::size_t step) {
      copy_run(all.data() + start, step, to, 1, count);
      to += count;
    });
    if (!flipped) return values;
    for (int* value = values.data(); value != to; ++value) *value = ~*value;
    return values;
  }

  /// Sets these elements of a plain array.
  void scatter(const std::vector<int>& values, std::vector<int>& all) const {
    const int* from = values.data();
    for_each_run([&](std::size_t start, std::size_t count, std::size_t step) {
      copy_run(from, 1, all.data() + start, step, count);
      from += count;
    });
  }

 private:
  /// Calls `visit(start, count, step)` for each row or block, in the order of a copy.
  template <class Visit>
  void for_each_run(const Visit& visit) const {
    if (as == form::indexed) {
      for (const std::size_t block : blocks) visit(block * block_length(), block_length(), 1);
      return;
    }
    const std::size_t pitch = as == form::box ? shape.extents[1] : columns();
    for (std::size_t row = 0; row < rows(); ++row) {
      as == form::transposed ? visit(first() + row, columns(), shape.extents[0])
                             : visit(first() + row * pitch, columns(), 1);
    }
  }

  static void copy_run(const int* from, std::size_t from_step, int* to, std::size_t to_step,
                       std::size_t count) {
    if (from_step == 1 && to_step == 1) {
      std::copy_n(from, count, to);
      return;
    }
    for (std::size_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
  }
};

inline place whole_array(std::size_t array, const coordinates<2>& extents) {
  return {array, form::whole, lent::no, {extents, {0, 0}, extents}};
}

inline bool is_buffer(holder of) {
  return of == holder::buffer || of == holder::other_buffer || of == holder::host_buffer;
}

inline bool is_source(holder of) { return of == holder::source || of == holder::broken_source; }

/// A file that has not shrunk.
inline bool is_file(holder of) { return of == holder::file || of == holder::mapped_file; }

/// Whether a `strided_view` can refer to the array.
inline bool is_memory(holder of) {
  return of == holder::vector || of == holder::container || of == holder::doubles;
}

/// Whether the rig's kernel can work on the array.
inline bool is_lendable(holder of) {
  return of == holder::container || of == holder::buffer || of == holder::other_buffer;
}

inline std::string describe(holder of, const place& part) {
  constexpr const char* holders[] = {"vector",        "container",     "buffer",
                                     "other_buffer",  "host_buffer",   "file",
                                     "mapped_file",   "doubles",       "source",
                                     "broken_source", "shrunken_file", "shrunken_mapped_file"};
  constexpr const char* forms[] = {" whole ", " slice ", " box ", " transposed ", " indexed "};
  constexpr const char* loans[] = {"", "lent ", "lent blocks of "};
  std::string text = std::string{part.flipped ? "flipped " : ""} +
                     loans[static_cast<int>(part.through)] + holders[static_cast<int>(of)] + '#' +
                     std::to_string(part.array) + forms[static_cast<int>(part.as)];
  if (part.as != form::indexed) {
    return text + std::to_string(part.rows()) + 'x' + std::to_string(part.columns()) + " at " +
           std::to_string(part.first());
  }
  constexpr std::size_t shown = 12;
  text += std::to_string(part.blocks.size()) + " of " + std::to_string(part.block_length()) + ':';
  for (std::size_t i = 0; i < std::min(shown, part.blocks.size()); ++i) {
    text += ' ' + std::to_string(part.blocks[i]);
  }
  return part.blocks.size() > shown ? text + " ..." : text;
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
