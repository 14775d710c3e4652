#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace seam {

/// What the header of a .npy file says.
struct npy_info {
  std::string dtype;               ///< As it is written there, such as `<f4`.
  std::vector<std::size_t> shape;  ///< One extent for each axis.
  bool fortran_order = false;      ///< Whether the first axis is the fastest in the file.
  std::size_t offset = 0;          ///< The byte at which the elements begin.
};

}  // namespace seam
