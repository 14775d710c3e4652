#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <tuple>
#include <vector>

namespace seam::examples {

/// A sparse matrix in compressed rows: indices count from 0, and ascend within a row.
struct csr_matrix {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<std::int32_t> row_offsets;  ///< `rows + 1` of them.
  std::vector<std::int32_t> column_indices;
  std::vector<double> values;

  friend bool operator==(const csr_matrix&, const csr_matrix&) = default;
};

/// One value and its place, counted from 0.
struct matrix_entry {
  std::int32_t row;
  std::int32_t column;
  double value;
};

/// Entries may come in any order. Those at one place are added, as finite-element codes expect.
inline csr_matrix to_csr(std::size_t rows, std::size_t columns, std::vector<matrix_entry> entries) {
  const auto before = [](const matrix_entry& a, const matrix_entry& b) {
    return std::tie(a.row, a.column) < std::tie(b.row, b.column);
  };
  std::sort(entries.begin(), entries.end(), before);

  csr_matrix matrix{rows, columns, std::vector<std::int32_t>(rows + 1), {}, {}};
  const matrix_entry* previous = nullptr;
  for (const matrix_entry& entry : entries) {
    if (previous != nullptr && !before(*previous, entry)) {
      matrix.values.back() += entry.value;
    } else {
      ++matrix.row_offsets[static_cast<std::size_t>(entry.row) + 1];
      matrix.column_indices.push_back(entry.column);
      matrix.values.push_back(entry.value);
    }
    previous = &entry;
  }
  std::partial_sum(matrix.row_offsets.begin(), matrix.row_offsets.end(),
                   matrix.row_offsets.begin());
  return matrix;
}

}  // namespace seam::examples
