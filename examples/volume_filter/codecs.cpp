#include "volume_filter/codecs.hpp"

#include <blosc.h>
#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>

namespace seam::examples {
namespace {

template <class T, class Free>
std::unique_ptr<T, Free> owned(T* made, Free free) {
  if (made == nullptr) throw std::bad_alloc{};
  return {made, free};
}

bool decodes(codec method, std::span<const std::byte> packed, std::span<std::byte> whole) {
  if (method == codec::zstd) {
    thread_local const auto context = owned(ZSTD_createDCtx(), ZSTD_freeDCtx);
    return ZSTD_decompressDCtx(context.get(), whole.data(), whole.size(), packed.data(),
                               packed.size()) == whole.size();
  }
  if (method == codec::blosc) {
    std::size_t bytes = 0;
    return blosc_cbuffer_validate(packed.data(), packed.size(), &bytes) == 0 &&
           bytes == whole.size() &&
           blosc_decompress_ctx(packed.data(), whole.data(), bytes, 1) == std::ssize(whole);
  }
  if (method == codec::none) {
    if (packed.size() == whole.size()) std::ranges::copy(packed, whole.begin());
    return packed.size() == whole.size();
  }
  const auto context = owned(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  const auto call = method == codec::zlib ? libdeflate_zlib_decompress : libdeflate_gzip_decompress;
  return call(context.get(), packed.data(), packed.size(), whole.data(), whole.size(), nullptr) ==
         LIBDEFLATE_SUCCESS;
}

}  // namespace

void decode(codec method, std::span<const std::byte> packed, std::span<std::byte> whole) {
  if (decodes(method, packed, whole)) return;
  throw std::runtime_error{"its " + std::to_string(packed.size()) + " bytes do not decode to " +
                           std::to_string(whole.size()) + ", so the input is damaged"};
}

std::vector<std::byte> encode_zlib(std::span<const std::byte> whole) {
  const auto context = owned(libdeflate_alloc_compressor(1), libdeflate_free_compressor);
  std::vector<std::byte> packed(libdeflate_zlib_compress_bound(context.get(), whole.size()));
  packed.resize(libdeflate_zlib_compress(context.get(), whole.data(), whole.size(), packed.data(),
                                         packed.size()));
  return packed;
}

std::vector<std::byte> encode_zstd(std::span<const std::byte> whole) {
  thread_local const auto context = owned(ZSTD_createCCtx(), ZSTD_freeCCtx);
  std::vector<std::byte> packed(ZSTD_compressBound(whole.size()));
  const std::size_t bytes =
      ZSTD_compressCCtx(context.get(), packed.data(), packed.size(), whole.data(), whole.size(), 1);
  if (ZSTD_isError(bytes) != 0) throw std::runtime_error{ZSTD_getErrorName(bytes)};
  packed.resize(bytes);
  return packed;
}

void shuffle(std::span<const std::byte> from, std::byte* to, std::size_t element) {
  const std::size_t count = from.size() / element;
  for (std::size_t byte = 0; byte < element; ++byte) {
    for (std::size_t i = 0; i < count; ++i) to[byte * count + i] = from[i * element + byte];
  }
}

void unshuffle(std::span<const std::byte> from, std::byte* to, std::size_t element) {
  const std::size_t count = from.size() / element;
  for (std::size_t byte = 0; byte < element; ++byte) {
    for (std::size_t i = 0; i < count; ++i) to[i * element + byte] = from[byte * count + i];
  }
}

}  // namespace seam::examples
