#pragma once

#include <optional>
#include <string_view>

#include <nanobind/nanobind.h>

#include "array.hpp"
#include "checkpoint.hpp"
#include "tensor.hpp"

// What the parts of the module `seam._core` share.
namespace seam::python {

/// `_core.Array`: any library's array, as `seam._borrow.borrow` describes it.
struct borrowed_array {
  array layout;
  bool writable;
  nanobind::object owner;                ///< Keeps the memory and the stream alive.
  std::optional<tensor> seam_tensor{};   ///< If it is one.
  std::optional<stored_array> stored{};  ///< If it is one. `layout` then has no `data`.
};

/// The device of an ordinal from `seam._devices.ordinal_of`, in which -1 is the CPU.
inline DLDevice device_of(int ordinal) noexcept {
  return ordinal < 0 ? cpu : DLDevice{kDLCUDA, ordinal};
}

/// @throws wrong_type if no type has that name.
const element_type& type_named(std::string_view name);

nanobind::tuple tuple_of(const integers& values);

void bind_errors(nanobind::module_& module);
void bind_tensor(nanobind::module_& module);
void bind_copies(nanobind::module_& module);
void bind_checkpoint(nanobind::module_& module);
void bind_weights(nanobind::module_& module);

}  // namespace seam::python
