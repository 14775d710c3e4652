// `seam.Tensor`.
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "capsule.hpp"
#include "device.hpp"
#include "transfer.hpp"
#include "without_gil.hpp"

namespace seam::python {
namespace nb = nanobind;
using namespace nb::literals;

namespace {

using int_pair = std::pair<int, int>;

int_pair device_pair(const tensor& self) {
  return {self.layout().device.device_type, self.layout().device.device_id};
}

tensor view_as(const tensor& self, std::string_view name) {
  const element_type& own = *self.layout().type;
  const element_type* const type = find_type(name);
  if (type == nullptr || type->bytes() != own.bytes()) {
    throw std::invalid_argument{"a tensor of " + std::string{own.name} + " cannot be viewed as '" +
                                std::string{name} + "'; name a dtype of the same size"};
  }
  return self.view(*type);
}

tensor copy_of(const array& source, DLDevice target) {
  tensor made = tensor::allocate(target, *source.type, source.shape);
  transfer copying;
  copying.add({source}, {made.layout()});
  copying.run();
  return made;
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
  const DLDevice target = kind == kDLCPU ? cpu : DLDevice{kDLCUDA, ordinal};
  without_gil([&] {
    self.wait_for_copies();
    if (stream != -1 || copies) self.wait_for_consumers();
    if (copies) self = copy_of(self.layout(), target);
  });
  if (!max_version || max_version->first < DLPACK_MAJOR_VERSION) return unversioned_capsule(self);
  return versioned_capsule(self, copies ? DLPACK_FLAG_BITMASK_IS_COPIED : 0);
}

}  // namespace

void bind_tensor(nb::module_& module) {
  nb::class_<tensor>{module, "Tensor",
                     "A dense array that torch.from_dlpack, numpy.from_dlpack and their like share "
                     "without a copy."}
      .def_prop_ro("shape", [](const tensor& self) { return tuple_of(self.layout().shape); })
      .def_prop_ro("dtype", [](const tensor& self) { return self.layout().type->name; })
      .def_prop_ro("device", [](const tensor& self) { return name_of(self.layout().device); })
      .def_prop_ro("nbytes", [](const tensor& self) { return self.layout().bytes(); })
      .def("view", view_as, "dtype"_a, "The same memory as another dtype of the same size.")
      .def("__dlpack__", export_tensor, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", device_pair)
      .def(
          "__array__",
          [](nb::handle_t<tensor> self, nb::handle dtype, std::optional<bool> copy) {
            return nb::module_::import_("seam._numpy").attr("as_array")(self, dtype, copy);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__repr__",
           [](const tensor& self) {
             const array& layout = self.layout();
             return "seam.Tensor(shape=" + tuple_text(layout.shape) + ", dtype='" +
                    std::string{layout.type->name} + "', device='" + name_of(layout.device) + "')";
           })
      .attr("__module__") = "seam";
  module.def(
      "empty",
      [](integers shape, std::string_view dtype, int device) {
        return tensor::allocate(device_of(device), type_named(dtype), std::move(shape));
      },
      nb::call_guard<released_gil>());
}

}  // namespace seam::python
