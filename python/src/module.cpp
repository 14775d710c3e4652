// `seam._core`, the compiled part of the package. ../seam/_core.pyi declares what it has.
#include <cstdint>
#include <string>
#include <string_view>

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <seam/platform/touched_pages.hpp>

#include "bindings.hpp"
#include "device.hpp"
#include "errors.hpp"
#include "reaper.hpp"
#include "without_gil.hpp"

namespace seam::python {
namespace nb = nanobind;

const element_type& type_named(std::string_view name) {
  if (const element_type* const type = find_type(name)) return *type;
  throw wrong_type{"seam does not copy the dtype " + std::string{name} +
                   "; view the array as integers of the same size"};
}

nb::tuple tuple_of(const integers& values) {
  nb::list all;
  for (const std::int64_t value : values) all.append(value);
  return nb::tuple{all};
}

namespace {

nb::dict describe(int device) {
  const backend_info found = without_gil([&] {
    return with_policy(device_of(device), [](const auto& policy) { return policy.info(); });
  });
  nb::dict result;
  result["policy"] = found.name;
  result["device"] = found.device;
  result["mode"] = found.mode;
  result["reason"] = found.reason;
  return result;
}

void bind(nb::module_& module) {
  // Frameworks keep tensors until after the interpreter has ended, which is no leak.
  nb::set_leak_warnings(false);
  bind_errors(module);
  bind_tensor(module);
  bind_copies(module);
  bind_checkpoint(module);
  bind_weights(module);
  const nb::call_guard<released_gil> no_gil;
  module.def("info", describe);
  module.def("current_gpu", current_gpu, no_gil);
  module.def("create_stream", create_stream, no_gil);
  module.def("wait_for_stream", wait_for_stream, no_gil);
  module.def(
      "touch_pages",
      [](const borrowed_array& fresh) {
        detail::touch_pages(fresh.layout.data, fresh.layout.bytes());
      },
      no_gil);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(stop_reaper, no_gil));
}

}  // namespace
}  // namespace seam::python

NB_MODULE(_core, module) { seam::python::bind(module); }
