#pragma once

#include "volume_filter/volume_layout.hpp"

#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

// Make a `seam::chunk_store` of a reader or a writer, which deal in the stored bytes.
namespace seam::examples {

/// `T` is the stored type, or `float`.
template <class T, class Reader>
struct reading_store {
  using element_type = T;

  [[nodiscard]] coordinates<3> extents() const { return reader.layout().extents; }
  [[nodiscard]] coordinates<3> chunk_extents() const { return reader.layout().chunk; }

  void read_chunk(const coordinates<3>& index, std::span<T> whole) const {
    const sample_type& type = reader.layout().type;
    const auto read = [&](std::span<std::byte> bytes) {
      reader.read_chunk(index, bytes);
      if (type.swapped) swap_bytes(bytes, type.bytes);
    };
    if constexpr (std::is_same_v<T, float>) {
      if (type.kind != 'f' || type.bytes != sizeof(float)) {
        std::vector<std::byte> stored(whole.size() * type.bytes);
        read(stored);
        return to_floats(type, stored.data(), whole);
      }
    }
    read(std::as_writable_bytes(whole));
  }

  const Reader& reader;
};

/// `T` is the stored type.
template <class T, class Writer>
struct writing_store {
  using element_type = T;

  [[nodiscard]] coordinates<3> extents() const { return writer.layout().extents; }
  [[nodiscard]] coordinates<3> chunk_extents() const { return writer.layout().chunk; }

  void write_chunk(const coordinates<3>& index, std::span<const T> whole) const {
    writer.write_chunk(index, std::as_bytes(whole));
  }

  const Writer& writer;
};

}  // namespace seam::examples
