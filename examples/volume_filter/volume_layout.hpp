#pragma once

#include <seam/shape/coordinates.hpp>

#include <cstddef>
#include <span>
#include <string>

namespace seam::examples {

/// How one voxel is stored.
struct sample_type {
  char kind = 'f';  ///< NumPy's letter: u, i or f.
  std::size_t bytes = 4;
  bool swapped = false;  ///< It has the other byte order than this machine.

  bool operator==(const sample_type&) const = default;
};

struct volume_layout {
  coordinates<3> extents;
  coordinates<3> chunk;
  sample_type type;
};

/// Reads a dtype such as `<u2`.
/// @throws std::runtime_error, which names `path`, unless it is an integer, a float or a double.
sample_type parse_sample_type(const std::string& dtype, const std::string& path);

/// The reverse.
std::string dtype_of(const sample_type& type);

/// Gives the elements of `bytes` the other byte order.
void swap_bytes(std::span<std::byte> bytes, std::size_t element);

/// Converts samples in this machine's byte order, rounding to nearest.
void to_floats(const sample_type& type, const std::byte* samples, std::span<float> floats);

}  // namespace seam::examples
