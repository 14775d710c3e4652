#pragma once

#include "volume_filter/volume_layout.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

// libhdf5 takes one thread at a time. So these ask it only for the compressed bytes of a chunk, and
// run the codecs outside its lock. They throw `std::runtime_error`.
namespace seam::examples {

/// Owns an identifier of libhdf5.
class hdf5_id {
 public:
  hdf5_id() = default;
  explicit hdf5_id(std::int64_t id) : id_{id} {}
  hdf5_id& operator=(hdf5_id&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~hdf5_id();

  operator std::int64_t() const { return id_; }
  [[nodiscard]] std::int64_t release() { return std::exchange(id_, -1); }

 private:
  std::int64_t id_ = -1;
};

/// A dataset of rank 3 that is contiguous, or chunked with no other filters than shuffle and gzip.
class hdf5_reader {
 public:
  /// With an empty name, the file must have just one dataset of rank 3.
  hdf5_reader(const std::string& path, std::string name);

  [[nodiscard]] const volume_layout& layout() const { return layout_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  void read_chunk(const coordinates<3>& index, std::span<std::byte> whole) const;

 private:
  void find_filters(const hdf5_id& properties, const std::string& path);
  void read_by_library(const coordinates<3>& index, std::span<std::byte> whole) const;

  std::string name_;
  hdf5_id file_;
  hdf5_id dataset_;
  hdf5_id type_;
  volume_layout layout_;
  bool raw_chunks_ = false;
  unsigned shuffle_ = 0;  // The filter's bit in a chunk's mask, or 0 if the dataset lacks it.
  unsigned gzip_ = 0;
};

/// A new file with one dataset of `uint16` or `float32`, with shuffle and gzip.
class hdf5_writer {
 public:
  hdf5_writer(const std::string& path, const std::string& name, const volume_layout& layout);

  [[nodiscard]] const volume_layout& layout() const { return layout_; }
  void write_chunk(const coordinates<3>& index, std::span<const std::byte> whole) const;
  void close();

 private:
  hdf5_id file_;
  hdf5_id dataset_;
  volume_layout layout_;
};

}  // namespace seam::examples
