#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

#include <dlpack/dlpack.h>

namespace seam::python {

/// One element type. Each exists once, in the table below, so its address identifies it.
struct element_type {
  std::string_view name;  ///< PyTorch's and NumPy's.
  DLDataType dlpack;

  [[nodiscard]] constexpr std::size_t bytes() const noexcept {
    return std::size_t{dlpack.bits} * dlpack.lanes / 8;
  }
};

inline constexpr std::array element_types{
    element_type{"bool", {kDLBool, 8, 1}},
    element_type{"int8", {kDLInt, 8, 1}},
    element_type{"int16", {kDLInt, 16, 1}},
    element_type{"int32", {kDLInt, 32, 1}},
    element_type{"int64", {kDLInt, 64, 1}},
    element_type{"uint8", {kDLUInt, 8, 1}},
    element_type{"uint16", {kDLUInt, 16, 1}},
    element_type{"uint32", {kDLUInt, 32, 1}},
    element_type{"uint64", {kDLUInt, 64, 1}},
    element_type{"float16", {kDLFloat, 16, 1}},
    element_type{"float32", {kDLFloat, 32, 1}},
    element_type{"float64", {kDLFloat, 64, 1}},
    element_type{"bfloat16", {kDLBfloat, 16, 1}},
    element_type{"complex32", {kDLComplex, 32, 1}},
    element_type{"complex64", {kDLComplex, 64, 1}},
    element_type{"complex128", {kDLComplex, 128, 1}},
    element_type{"float8_e3m4", {kDLFloat8_e3m4, 8, 1}},
    element_type{"float8_e4m3", {kDLFloat8_e4m3, 8, 1}},
    element_type{"float8_e4m3b11fnuz", {kDLFloat8_e4m3b11fnuz, 8, 1}},
    element_type{"float8_e4m3fn", {kDLFloat8_e4m3fn, 8, 1}},
    element_type{"float8_e4m3fnuz", {kDLFloat8_e4m3fnuz, 8, 1}},
    element_type{"float8_e5m2", {kDLFloat8_e5m2, 8, 1}},
    element_type{"float8_e5m2fnuz", {kDLFloat8_e5m2fnuz, 8, 1}},
    element_type{"float8_e8m0fnu", {kDLFloat8_e8m0fnu, 8, 1}},
    element_type{"float4_e2m1fn_x2", {kDLFloat4_e2m1fn, 4, 2}},
};

/// The type of that name, or null.
inline const element_type* find_type(std::string_view name) noexcept {
  const auto* const found = std::ranges::find(element_types, name, &element_type::name);
  return found == element_types.end() ? nullptr : found;
}

/// The type that DLPack describes so, or null.
inline const element_type* find_type(DLDataType type) noexcept {
  const auto* const found = std::ranges::find_if(element_types, [&](const element_type& each) {
    const DLDataType known = each.dlpack;
    return known.code == type.code && known.bits == type.bits && known.lanes == type.lanes;
  });
  return found == element_types.end() ? nullptr : found;
}

}  // namespace seam::python
