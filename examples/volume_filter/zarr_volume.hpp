#pragma once

#include "volume_filter/codecs.hpp"
#include "volume_filter/volume_layout.hpp"

#include <cstddef>
#include <span>
#include <string>
#include <vector>

// A Zarr array is a folder with a file for each chunk. These throw `std::runtime_error`.
namespace seam::examples {

/// An array of rank 3 and version 2 or 3, uncompressed or with zstd, Blosc, gzip or zlib.
class zarr_reader {
 public:
  explicit zarr_reader(std::string folder);

  [[nodiscard]] const volume_layout& layout() const { return layout_; }
  [[nodiscard]] int version() const { return version_; }
  void read_chunk(const coordinates<3>& index, std::span<std::byte> whole) const;

 private:
  struct metadata;

  std::string folder_;
  int version_ = 3;
  volume_layout layout_;
  codec codec_ = codec::none;
  std::string prefix_;  // What a chunk's name has before its index.
  std::string separator_;
  std::vector<std::byte> fill_;  // One element of the chunks that have no file.
};

/// A new array of `uint16` or `float32`, with zstd.
class zarr_writer {
 public:
  zarr_writer(std::string folder, int version, const volume_layout& layout);

  [[nodiscard]] const volume_layout& layout() const { return layout_; }
  void write_chunk(const coordinates<3>& index, std::span<const std::byte> whole) const;

 private:
  std::string folder_;
  int version_;
  volume_layout layout_;
};

}  // namespace seam::examples
