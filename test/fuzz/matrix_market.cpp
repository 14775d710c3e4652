// Whatever the parser accepts is a matrix that a kernel can walk without leaving its arrays.
#include "support/matrix_market.hpp"

#include <cstdlib>

namespace {

bool is_valid(const seam::examples::csr_matrix& matrix) {
  const auto& offsets = matrix.row_offsets;
  if (offsets.size() != matrix.rows + 1 || offsets.front() != 0 ||
      offsets.back() != std::ssize(matrix.values) ||
      matrix.column_indices.size() != matrix.values.size()) {
    return false;
  }
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    if (offsets[row] > offsets[row + 1]) return false;
    std::int32_t previous = -1;
    for (std::int32_t at = offsets[row]; at < offsets[row + 1]; ++at) {
      const std::int32_t column = matrix.column_indices[static_cast<std::size_t>(at)];
      if (column <= previous || std::cmp_greater_equal(column, matrix.columns)) return false;
      previous = column;
    }
  }
  return true;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  const std::string_view text{reinterpret_cast<const char*>(data), size};
  if (!is_valid(seam::examples::parse_matrix_market(text, ""))) std::abort();
  return 0;
} catch (const std::runtime_error&) {
  return 0;
}
