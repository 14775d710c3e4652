#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <optional>
#include <string_view>
#include <type_traits>

namespace seam {

/// The element types of safetensors. They are in the format's own order, which goes by size.
enum class tensor_type : unsigned char {
  boolean,
  f4_pair,  ///< A byte of two `F4` values. A shape counts the pairs, where a file counts values.
  u8,
  i8,
  f8_e5m2,
  f8_e4m3,
  f8_e8m0,
  f8_e4m3fnuz,
  f8_e5m2fnuz,
  i16,
  u16,
  f16,
  bf16,
  i32,
  u32,
  f32,
  c64,
  f64,
  i64,
  u64,
};

namespace detail {

struct tensor_type_facts {
  std::string_view name;
  std::size_t bytes;
};

/// By `tensor_type`.
inline constexpr std::array<tensor_type_facts, 20> tensor_types{{
    {"BOOL", 1},    {"F4", 1},      {"U8", 1},          {"I8", 1},          {"F8_E5M2", 1},
    {"F8_E4M3", 1}, {"F8_E8M0", 1}, {"F8_E4M3FNUZ", 1}, {"F8_E5M2FNUZ", 1}, {"I16", 2},
    {"U16", 2},     {"F16", 2},     {"BF16", 2},        {"I32", 4},         {"U32", 4},
    {"F32", 4},     {"C64", 8},     {"F64", 8},         {"I64", 8},         {"U64", 8},
}};

constexpr std::optional<tensor_type> tensor_type_named(std::string_view name) noexcept {
  for (std::size_t i = 0; i < tensor_types.size(); ++i) {
    if (tensor_types[i].name == name) return static_cast<tensor_type>(i);
  }
  return std::nullopt;
}

/// Nothing for a type such as `__half`, whose meaning seam cannot know.
template <class T>
constexpr std::optional<tensor_type> tensor_type_of() noexcept {
  using enum tensor_type;
  if constexpr (std::is_same_v<T, bool>) {
    return boolean;
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    constexpr std::size_t width = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return (std::is_signed_v<T> ? std::array{i8, i16, i32, i64}
                                : std::array{u8, u16, u32, u64})[width];
  } else if constexpr (std::is_same_v<T, float>) {
    return f32;
  } else if constexpr (std::is_same_v<T, double>) {
    return f64;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return c64;
  } else {
    return std::nullopt;
  }
}

/// `bool`, an integer, `float`, `double` or `std::complex<float>`.
template <class T>
concept has_tensor_type = tensor_type_of<std::remove_const_t<T>>().has_value();

template <has_tensor_type T>
inline constexpr tensor_type own_tensor_type = *tensor_type_of<std::remove_const_t<T>>();

}  // namespace detail

/// The type's name in a file, such as "BF16".
[[nodiscard]] constexpr std::string_view type_name(tensor_type type) noexcept {
  return detail::tensor_types[static_cast<std::size_t>(type)].name;
}

/// The bytes of one element.
[[nodiscard]] constexpr std::size_t element_bytes(tensor_type type) noexcept {
  return detail::tensor_types[static_cast<std::size_t>(type)].bytes;
}

}  // namespace seam
