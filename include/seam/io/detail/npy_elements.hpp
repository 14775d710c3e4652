#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <type_traits>

#include <seam/io/detail/npy_header.hpp>
#include <seam/transfer/detail/conversion.hpp>

// Which dtype a C++ type has, and how the elements of a .npy become that type.
namespace seam::detail {

template <class T>
concept npy_real =
    std::is_same_v<T, float> || std::is_same_v<T, double> ||
    // `_Float16`, which has more digits than `__bf16`.
    (real_number<T> && sizeof(T) == 2 && static_cast<float>(static_cast<T>(1025.0F)) == 1025.0F);

/// `std::complex`, whose header is too large to include for this.
template <class T>
concept npy_complex = requires(const T& value) {
  requires std::is_same_v<decltype(value.imag()), typename T::value_type>;
  requires npy_real<typename T::value_type> && sizeof(T) == 2 * sizeof(typename T::value_type);
  requires sizeof(T) >= 8;
};

template <class T>
concept npy_element = (whole_number<T> && sizeof(T) <= 8) || npy_real<T> || npy_complex<T>;

template <npy_element T>
constexpr npy_type npy_type_of() noexcept {
  if (std::is_same_v<T, bool>) return {'b', 1};
  if (whole_number<T>) return {std::is_signed_v<T> ? 'i' : 'u', sizeof(T)};
  return {npy_real<T> ? 'f' : 'c', sizeof(T)};
}

/// The binary digits that a value of that type can have.
constexpr std::size_t digits_of(const npy_type& type) noexcept {
  if (type.kind == 'b') return 1;
  if (type.kind == 'i' || type.kind == 'u') return 8 * type.bytes - (type.kind == 'i' ? 1 : 0);
  const std::size_t real = type.kind == 'c' ? type.bytes / 2 : type.bytes;
  return real == 2 ? 11 : real == 4 ? 24 : 53;
}

/// Whether every value of `from` is one of `to`.
constexpr bool holds_all_of(const npy_type& to, const npy_type& from) noexcept {
  constexpr std::string_view kinds = "buifc";
  return kinds.find(from.kind) <= kinds.find(to.kind) && digits_of(from) <= digits_of(to);
}

inline float float_from_half(std::uint16_t half) noexcept {
  const std::uint32_t sign = (half & 0x8000U) << 16U;
  const std::uint32_t rest = half & 0x7FFFU;
  if (rest >= 0x7C00U) return std::bit_cast<float>(sign | 0x7F800000U | rest << 13U);
  if (rest >= 0x0400U) return std::bit_cast<float>(sign | ((rest << 13U) + (112U << 23U)));
  return std::bit_cast<float>(sign |
                              std::bit_cast<std::uint32_t>(static_cast<float>(rest) * 0x1p-24F));
}

template <std::size_t Bytes>
using unsigned_of = std::conditional_t<
    Bytes == 1, std::uint8_t,
    std::conditional_t<Bytes == 2, std::uint16_t,
                       std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>>;

/// Turns the bits of a stored element into a `T`.
template <class T, char Kind, std::size_t Bytes>
struct npy_decoder {
  static constexpr std::size_t part_bytes = Kind == 'c' ? Bytes / 2 : Bytes;
  using part = unsigned_of<part_bytes>;
  using stored = std::conditional_t<Kind == 'c', std::array<part, 2>, part>;

  T operator()(const stored& bits) const noexcept {
    if constexpr (Kind == 'c') {
      return T{value_of(bits[0]), value_of(bits[1])};
    } else if constexpr (npy_complex<T>) {
      return T{static_cast<typename T::value_type>(value_of(bits))};
    } else {
      return static_cast<T>(value_of(bits));  // NOLINT(bugprone-signed-char-misuse)
    }
  }

  [[nodiscard]] auto value_of(part bits) const noexcept {
    if constexpr (part_bytes == 2) bits = swaps ? __builtin_bswap16(bits) : bits;
    if constexpr (part_bytes == 4) bits = swaps ? __builtin_bswap32(bits) : bits;
    if constexpr (part_bytes == 8) bits = swaps ? __builtin_bswap64(bits) : bits;
    if constexpr (Kind == 'b') {
      return bits != 0;
    } else if constexpr (Kind == 'u') {
      return bits;
    } else if constexpr (Kind == 'i') {
      return static_cast<std::make_signed_t<part>>(bits);
    } else if constexpr (part_bytes == 2) {
      return float_from_half(bits);
    } else {
      return std::bit_cast<std::conditional_t<part_bytes == 4, float, double>>(bits);
    }
  }

  bool swaps;
};

template <class T, char Kind, std::size_t... Bytes>
void find_npy_conversion(const npy_type& from, std::optional<conversion>& found) noexcept {
  const auto attempt = [&]<std::size_t Each>(std::integral_constant<std::size_t, Each>) {
    if constexpr (holds_all_of(npy_type_of<T>(), {Kind, Each})) {
      using decoder = npy_decoder<T, Kind, Each>;
      static constexpr std::array<decoder, 2> decoders{{{false}, {true}}};
      if (from.kind != Kind || from.bytes != Each) return;
      found = conversion::of<T, typename decoder::stored, false>(decoders[from.swapped ? 1 : 0]);
    }
  };
  (attempt(std::integral_constant<std::size_t, Bytes>{}), ...);
}

/// How elements of type `from` are read as `T`, if that loses nothing.
template <npy_element T>
std::optional<conversion> npy_conversion(const npy_type& from) noexcept {
  std::optional<conversion> found;
  find_npy_conversion<T, 'b', 1>(from, found);
  find_npy_conversion<T, 'u', 1, 2, 4, 8>(from, found);
  find_npy_conversion<T, 'i', 1, 2, 4, 8>(from, found);
  find_npy_conversion<T, 'f', 2, 4, 8>(from, found);
  find_npy_conversion<T, 'c', 8, 16>(from, found);
  return found;
}

}  // namespace seam::detail
