#pragma once

#include <seam/seam.hpp>

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <numeric>
#include <span>
#include <string>
#include <vector>

namespace seam::test {

/// The values 1, 2, 3 and so on.
inline std::vector<int> numbered(std::size_t count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

/// A dense volume behind the calls of a `chunk_store`, which it counts for each chunk.
template <class T>
struct counting_store {
  using element_type = T;

  counting_store(coordinates<3> whole, coordinates<3> each)
      : array{whole}, chunk{each}, values(detail::volume(whole)) {}

  [[nodiscard]] coordinates<3> extents() const { return array; }
  [[nodiscard]] coordinates<3> chunk_extents() const { return chunk; }

  void read_chunk(const coordinates<3>& index, std::span<T> whole) {
    begin(reads, index, false);
    for_each_inside(index, [&](T& stored, std::size_t at) { whole[at] = stored; });
  }

  void write_chunk(const coordinates<3>& index, std::span<const T> whole) {
    begin(writes, index, true);
    for_each_inside(index, [&](T& stored, std::size_t at) { stored = whole[at]; });
  }

  coordinates<3> array;
  coordinates<3> chunk;
  std::vector<T> values;
  std::function<void(const coordinates<3>&, bool writes)> before;  ///< It may throw or block.
  std::map<std::string, int> reads;
  std::map<std::string, int> writes;

 private:
  void begin(std::map<std::string, int>& calls, const coordinates<3>& index, bool writing) {
    if (before) before(index, writing);
    const std::lock_guard lock{mutex_};
    ++calls[detail::to_string(index)];
  }

  template <class Visit>
  void for_each_inside(const coordinates<3>& index, Visit visit) {
    for (std::size_t at = 0; at < detail::volume(chunk); ++at) {
      const std::size_t z = index[0] * chunk[0] + at / chunk[2] / chunk[1];
      const std::size_t y = index[1] * chunk[1] + at / chunk[2] % chunk[1];
      const std::size_t x = index[2] * chunk[2] + at % chunk[2];
      if (z >= array[0] || y >= array[1] || x >= array[2]) continue;
      visit(values[(z * array[1] + y) * array[2] + x], at);
    }
  }

  std::mutex mutex_;
};

/// The same without `read_chunk`.
struct write_only_store : counting_store<int> {
  using counting_store::counting_store;
  void read_chunk() = delete;
};

/// Whether `count` chunks were each asked for once.
inline bool each_once(const std::map<std::string, int>& calls, std::size_t count) {
  return calls.size() == count &&
         std::ranges::all_of(calls, [](const auto& each) { return each.second == 1; });
}

/// Copies the interior of each tile of `from` to `to`.
template <backend B, class... Engine>
void copy_tiles(const B& policy, const tile_input<int, 3>& from, const tile_output<int, 3>& to,
                const Engine&... engine) {
  const auto step = [](auto& in, auto& out) {
    const auto read = in.map(read_only);
    const auto written = out.map(overwrite);
    const auto a = in.interior_view(read);
    const auto b = out.view(written);
    for (std::size_t z = 0; z < b.extent(0); ++z) {
      for (std::size_t y = 0; y < b.extent(1); ++y)
        std::copy_n(&a(z, y, 0), b.extent(2), &b(z, y, 0));
    }
  };
  for_each_tile(policy, from, to, step, {}, engine...);
}

/// The elements of a box of a dense volume.
template <class T>
std::vector<T> elements_of(const std::vector<T>& all, const box<3>& shape) {
  std::vector<T> part;
  for (std::size_t z = 0; z < shape.part[0]; ++z) {
    for (std::size_t y = 0; y < shape.part[1]; ++y) {
      const std::size_t row = (shape.origin[0] + z) * shape.extents[1] + shape.origin[1] + y;
      const T* const first = &all[row * shape.extents[2] + shape.origin[2]];
      part.insert(part.end(), first, first + shape.part[2]);
    }
  }
  return part;
}

/// A .npy file of version 1 with this dictionary and these bytes.
inline std::string npy_bytes(const std::string& dictionary, const std::string& data = "") {
  return std::string{"\x93NUMPY\1"} + '\0' + static_cast<char>(dictionary.size() % 256) +
         static_cast<char>(dictionary.size() / 256) + dictionary + data;
}

/// A file of `numbered` elements as big-endian 32-bit integers, in Fortran order.
inline std::string awkward_npy(const coordinates<3>& extents) {
  std::string data;
  for (std::size_t x = 0; x < extents[2]; ++x) {
    for (std::size_t y = 0; y < extents[1]; ++y) {
      for (std::size_t z = 0; z < extents[0]; ++z) {
        const std::size_t value = (z * extents[1] + y) * extents[2] + x + 1;
        for (const unsigned shift : {24U, 16U, 8U, 0U}) data += static_cast<char>(value >> shift);
      }
    }
  }
  return npy_bytes("{'descr': '>i4', 'fortran_order': True, 'shape': " +
                       detail::npy_shape_text({extents[0], extents[1], extents[2]}) + "}",
                   data);
}

}  // namespace seam::test
