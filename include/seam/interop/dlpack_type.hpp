#pragma once

#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>

#include <dlpack/dlpack.h>

#if !defined(DLPACK_MAJOR_VERSION) || DLPACK_MAJOR_VERSION != 1
#error "seam: this dlpack.h is not of version 1; install DLPack 1.0 or later"
#endif

namespace seam {

/// DLPack's description of `T`, as the member `static constexpr DLDataType value`. Integers,
/// `bool`, `float`, `double`, `std::complex` and `std::byte` have one. Specialise it for further
/// types, such as `__half`.
template <class T>
struct dlpack_type {};

/// @cond INTERNAL
namespace detail {

template <class T, DLDataTypeCode Code>
struct dlpack_scalar {
  static constexpr DLDataType value{Code, static_cast<std::uint8_t>(8 * sizeof(T)), 1};
};

}  // namespace detail

template <std::integral T>
struct dlpack_type<T> : detail::dlpack_scalar<T, std::is_signed_v<T> ? kDLInt : kDLUInt> {};
template <>
struct dlpack_type<bool> : detail::dlpack_scalar<bool, kDLBool> {};
template <>
struct dlpack_type<std::byte> : detail::dlpack_scalar<std::byte, kDLUInt> {};
template <>
struct dlpack_type<float> : detail::dlpack_scalar<float, kDLFloat> {};
template <>
struct dlpack_type<double> : detail::dlpack_scalar<double, kDLFloat> {};
template <>
struct dlpack_type<std::complex<float>> : detail::dlpack_scalar<std::complex<float>, kDLComplex> {};
template <>
struct dlpack_type<std::complex<double>> : detail::dlpack_scalar<std::complex<double>, kDLComplex> {
};
/// @endcond

namespace detail {

/// A type that has a `dlpack_type` of its own size.
template <class T>
concept dlpack_element = dlpack_type<T>::value.bits * dlpack_type<T>::value.lanes == 8 * sizeof(T);

inline bool same_type(DLDataType a, DLDataType b) noexcept {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

/// Such as "float32", or "int8x4" for a vector.
inline std::string dlpack_name(DLDataType type) {
  const auto kind = [&]() -> std::string {
    switch (type.code) {
      case kDLInt:
        return "int";
      case kDLUInt:
        return "uint";
      case kDLFloat:
        return "float";
      case kDLBfloat:
        return "bfloat";
      case kDLComplex:
        return "complex";
      case kDLBool:
        return "bool";
      default:
        return "DLDataTypeCode " + std::to_string(type.code) + " of width ";
    }
  };
  const std::string lanes = type.lanes == 1 ? "" : 'x' + std::to_string(type.lanes);
  return kind() + std::to_string(type.bits) + lanes;
}

/// @throws std::invalid_argument unless an element is a whole number of bytes.
inline std::size_t dlpack_element_bytes(DLDataType type) {
  const std::size_t bits = std::size_t{type.bits} * type.lanes;
  if (bits != 0 && bits % 8 == 0) return bits / 8;
  throw std::invalid_argument{"an element of " + dlpack_name(type) + " has " +
                              std::to_string(bits) +
                              " bits, but a buffer's are whole bytes; pack several into one"};
}

}  // namespace detail
}  // namespace seam
