#pragma once

#include <cstddef>
#include <span>
#include <vector>

// Any number of threads may call these at once. They throw `std::runtime_error`.
namespace seam::examples {

enum class codec { none, zlib, gzip, zstd, blosc };

/// The result must fill `whole` exactly.
void decode(codec method, std::span<const std::byte> packed, std::span<std::byte> whole);

std::vector<std::byte> encode_zlib(std::span<const std::byte> whole);
std::vector<std::byte> encode_zstd(std::span<const std::byte> whole);

/// HDF5's shuffle, which puts the first bytes of all the elements first, and so on.
void shuffle(std::span<const std::byte> from, std::byte* to, std::size_t element);
void unshuffle(std::span<const std::byte> from, std::byte* to, std::size_t element);

}  // namespace seam::examples
