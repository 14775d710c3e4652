// The Python module `seam`. docs/python.md is its manual.
#include <cstdint>
#include <exception>
#include <filesystem>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <seam/memory/error.hpp>

#include "capsule.hpp"
#include "device.hpp"
#include "element_types.hpp"
#include "without_gil.hpp"

namespace seam::python {
namespace nb = nanobind;
using namespace nb::literals;

namespace {

using int_pair = std::pair<int, int>;

/// Takes a string, or a `torch.device`.
DLDevice device_from(nb::handle device) {
  const auto name = nb::cast<std::string>(nb::str{device});
  return without_gil([&] { return parse_device(name); });
}

tensor copy_array(nb::handle array, DLDevice target) {
  const borrowed_tensor source = borrow(array);
  return without_gil([&] { return copy_tensor(source.layout, target); });
}

nb::dict load_file(const std::filesystem::path& path, nb::handle device) {
  const DLDevice target = device_from(device);
  nb::dict result;
  for (auto& [name, loaded] : without_gil([&] { return load_safetensors(path, target); })) {
    result[nb::cast(name)] = std::move(loaded);
  }
  return result;
}

nb::dict info(nb::handle device) {
  const DLDevice asked = device_from(device);
  const backend_info found = without_gil([&] { return describe(asked); });
  nb::dict result;
  result["policy"] = found.name;
  result["device"] = found.device;
  result["mode"] = found.mode;
  result["reason"] = found.reason;
  return result;
}

int_pair device_pair(const tensor& self) {
  return {self.layout.device.device_type, self.layout.device.device_id};
}

nb::tuple shape_of(const tensor& self) {
  nb::list extents;
  for (int axis = 0; axis < self.layout.ndim; ++axis) extents.append(self.layout.shape[axis]);
  return nb::tuple{extents};
}

tensor view(tensor self, std::string_view name) {
  const element_type* const type = find_type(&element_type::name, name);
  if (type == nullptr || bytes_of(type->dlpack) != bytes_of(self.layout.dtype)) {
    throw std::invalid_argument{"a tensor of " + std::string{name_of(self.layout.dtype)} +
                                " cannot be viewed as '" + std::string{name} +
                                "'; name a dtype of the same size"};
  }
  self.layout.dtype = type->dlpack;
  return self;
}

/// `__dlpack__`, as the Python array API standard defines it. A stream of -1 asks for no wait.
nb::object export_tensor(tensor self, std::optional<std::intptr_t> stream,
                         std::optional<int_pair> max_version, std::optional<int_pair> dl_device,
                         std::optional<bool> copy) {
  const auto [kind, ordinal] = dl_device.value_or(device_pair(self));
  const bool moves = int_pair{kind, ordinal} != device_pair(self);
  if (moves && (copy == false || (kind != kDLCPU && kind != kDLCUDA))) {
    throw nb::buffer_error("a tensor reaches another device only as a copy, to the CPU or to CUDA");
  }
  const bool copies = moves || copy == true;
  const DLDevice target{static_cast<DLDeviceType>(kind), ordinal};
  without_gil([&] {
    if (stream != -1 || copies) self.memory->wait_for_consumers();
    if (copies) self = copy_tensor(self.layout, target);
  });
  if (!max_version || max_version->first < DLPACK_MAJOR_VERSION) return unversioned_capsule(self);
  return versioned_capsule(self, copies ? DLPACK_FLAG_BITMASK_IS_COPIED : 0);
}

void bind_tensor(nb::module_& module) {
  nb::class_<tensor>{module, "Tensor",
                     "A dense array that torch.from_dlpack, numpy.from_dlpack and their like share "
                     "without a copy."}
      .def_prop_ro("shape", shape_of)
      .def_prop_ro("dtype", [](const tensor& self) { return name_of(self.layout.dtype); })
      .def_prop_ro("device", [](const tensor& self) { return name_of(self.layout.device); })
      .def("view", view, "dtype"_a, "The same memory as another dtype of the same size.")
      .def("__dlpack__", export_tensor, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", device_pair)
      .def("__repr__", [](const tensor& self) {
        return nb::str{"seam.Tensor(shape={}, dtype={!r}, device={!r})"}.format(
            shape_of(self), name_of(self.layout.dtype), name_of(self.layout.device));
      });
}

/// A message may quote a path or a header, whose bytes need not be UTF-8.
void translate(const std::exception_ptr& thrown, void* error_type) {
  const auto raise = [](void* type, std::string_view message) {
    const nb::object text =
        nb::bytes{message.data(), message.size()}.attr("decode")("utf-8", "backslashreplace");
    PyErr_SetObject(static_cast<PyObject*>(type), text.ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const error& failure) {
    raise(error_type, failure.what());
  } catch (const std::invalid_argument& failure) {
    raise(PyExc_ValueError, failure.what());
  }
}

void bind(nb::module_& module) {
  module.doc() = "Moves arrays and safetensors files to a GPU at the speed of the link.";
  // Later translators are tried first.
  const nb::exception<error> failure{module, "Error", PyExc_RuntimeError};
  nb::register_exception_translator(translate, failure.ptr());
  const nb::exception<unsupported> missing{module, "Unsupported", failure};
  bind_tensor(module);
  module.def(
      "to_device",
      [](nb::handle array, nb::handle device) { return copy_array(array, device_from(device)); },
      "array"_a, "device"_a = "cuda", "A copy, on the device, of any contiguous DLPack array.");
  module.def(
      "to_host", [](nb::handle array) { return copy_array(array, cpu); }, "tensor"_a,
      "A copy, on the CPU, of any contiguous DLPack array.");
  module.def("load_safetensors", load_file, "path"_a, "device"_a = "cuda",
             "The tensors of a safetensors file by name, on the device.");
  module.def("info", info, "device"_a = "cuda",
             "The policy that serves the device, its mode, and why.");
}

}  // namespace
}  // namespace seam::python

NB_MODULE(seam, module) { seam::python::bind(module); }
