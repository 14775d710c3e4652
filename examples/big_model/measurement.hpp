#pragma once

#include <cstddef>
#include <vector>

namespace seam::examples {

inline double mebibytes(std::size_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

/// One run of the network. The time and the bytes are those of one pass.
struct measurement {
  std::size_t budget = 0;  ///< 0 for the resident run.
  double milliseconds = 0;
  std::size_t bytes_in = 0, bytes_out = 0;
  std::vector<float> output{};
};

}  // namespace seam::examples
