#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

#include <dlpack/dlpack.h>

namespace seam::python {

/// One element type, as each format knows it.
struct element_type {
  std::string_view name;         ///< PyTorch's and NumPy's.
  std::string_view safetensors;  ///< Empty if that format lacks it.
  DLDataType dlpack;
};

inline constexpr std::array element_types{
    element_type{"bool", "BOOL", {kDLBool, 8, 1}},
    element_type{"int8", "I8", {kDLInt, 8, 1}},
    element_type{"int16", "I16", {kDLInt, 16, 1}},
    element_type{"int32", "I32", {kDLInt, 32, 1}},
    element_type{"int64", "I64", {kDLInt, 64, 1}},
    element_type{"uint8", "U8", {kDLUInt, 8, 1}},
    element_type{"uint16", "U16", {kDLUInt, 16, 1}},
    element_type{"uint32", "U32", {kDLUInt, 32, 1}},
    element_type{"uint64", "U64", {kDLUInt, 64, 1}},
    element_type{"float16", "F16", {kDLFloat, 16, 1}},
    element_type{"float32", "F32", {kDLFloat, 32, 1}},
    element_type{"float64", "F64", {kDLFloat, 64, 1}},
    element_type{"bfloat16", "BF16", {kDLBfloat, 16, 1}},
    element_type{"complex64", "C64", {kDLComplex, 64, 1}},
    element_type{"complex128", "", {kDLComplex, 128, 1}},
    element_type{"float8_e4m3fn", "F8_E4M3", {kDLFloat8_e4m3fn, 8, 1}},
    element_type{"float8_e4m3fnuz", "F8_E4M3FNUZ", {kDLFloat8_e4m3fnuz, 8, 1}},
    element_type{"float8_e5m2", "F8_E5M2", {kDLFloat8_e5m2, 8, 1}},
    element_type{"float8_e5m2fnuz", "F8_E5M2FNUZ", {kDLFloat8_e5m2fnuz, 8, 1}},
    element_type{"float8_e8m0fnu", "F8_E8M0", {kDLFloat8_e8m0fnu, 8, 1}},
    element_type{"float4_e2m1fn_x2", "F4", {kDLFloat4_e2m1fn, 4, 2}},
};

inline std::size_t bytes_of(DLDataType type) { return std::size_t{type.bits} * type.lanes / 8; }

/// The type with that name in one column of the table, or null.
inline const element_type* find_type(std::string_view element_type::* column,
                                     std::string_view name) {
  const auto* const found = std::ranges::find(element_types, name, column);
  return name.empty() || found == element_types.end() ? nullptr : found;
}

inline std::string_view name_of(DLDataType type) {
  for (const auto& [name, safetensors, known] : element_types) {
    if (known.code == type.code && known.bits == type.bits && known.lanes == type.lanes)
      return name;
  }
  return "unknown";
}

}  // namespace seam::python
