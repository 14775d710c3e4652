// Checkpoints and their tensors. A path is bytes, since it need not be UTF-8.
#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "checkpoint.hpp"
#include "without_gil.hpp"

namespace seam::python {
namespace nb = nanobind;
using namespace nb::literals;

namespace {

/// In the order of `file_route`.
constexpr std::array<std::string_view, 4> route_names{"cached", "sequential", "direct", "mapped"};

file_route route_named(std::string_view name) {
  const auto* const found = std::ranges::find(route_names, name);
  if (found != route_names.end()) return static_cast<file_route>(found - route_names.begin());
  throw std::invalid_argument{"the route is '" + std::string{name} +
                              "'; give None, 'cached', 'sequential', 'direct' or 'mapped'"};
}

/// Python's hold on a checkpoint. Its tensors share that in C++, and so need no Python object.
struct checkpoint_handle {
  std::shared_ptr<open_checkpoint> opened;

  [[nodiscard]] const checkpoint& files() const noexcept { return opened->files(); }
};

checkpoint_handle open_files(const nb::bytes& path, std::optional<std::string_view> route) {
  const std::string name{path.c_str(), path.size()};
  checkpoint_options options;
  if (route) options.route = route_named(*route);
  return {without_gil([&] { return std::make_shared<open_checkpoint>(name, options); })};
}

std::vector<std::string_view> names_of(const checkpoint_handle& self) {
  std::vector<std::string_view> names;
  for (const stored_tensor& each : self.files().tensors()) names.emplace_back(each.name());
  return names;
}

stored_array tensor_at(const checkpoint_handle& self, std::size_t position) {
  detail::check_range(position, 1, self.files().tensors().size());
  return {self.opened, self.files().tensors()[position]};
}

/// For the main thread, without the GIL. It runs no signal handler, because one that saves too
/// would wait for ever for the folder's lock.
void raise_if_interrupted() {
  const nb::gil_scoped_acquire gil;
  if (PyOS_InterruptOccurred() == 0) return;
  PyErr_SetNone(PyExc_KeyboardInterrupt);
  throw nb::python_error{};
}

void save_borrowed(const std::vector<std::pair<std::string, const borrowed_array*>>& tensors,
                   const nb::bytes& path, std::map<std::string, std::string> metadata,
                   std::optional<std::size_t> max_shard_bytes, bool sync, bool interruptible) {
  const std::string name{path.c_str(), path.size()};
  std::vector<named_source> sources;
  sources.reserve(tensors.size());
  for (const auto& [key, each] : tensors) {
    sources.push_back({key, each->layout, each->stored ? &*each->stored : nullptr});
  }
  save_options options{std::move(metadata), max_shard_bytes, sync};
  if (interruptible) options.before_commit = raise_if_interrupted;
  without_gil([&] { save_arrays(sources, name, options); });
}

}  // namespace

void bind_checkpoint(nb::module_& module) {
  using handle = checkpoint_handle;
  using std::size_t;
  const nb::call_guard<released_gil> no_gil;
  nb::class_<stored_array>{module, "Stored"}
      .def_prop_ro("name", [](const stored_array& self) { return self.elements.name(); })
      .def_prop_ro("shape", [](const stored_array& self) { return tuple_of(self.layout().shape); })
      .def_prop_ro("dtype", [](const stored_array& self) { return self.layout().type->name; })
      .def_prop_ro("nbytes", [](const stored_array& self) { return self.elements.size(); })
      .def("slice",
           [](const stored_array& self, size_t axis, size_t first, size_t count, size_t step) {
             return stored_array{self.owner, self.elements.slice(axis, first, count, step)};
           })
      .def("select", [](const stored_array& self, size_t axis, size_t index) {
        return stored_array{self.owner, self.elements.select(axis, index)};
      });
  nb::class_<handle>{module, "Checkpoint"}
      .def_static("open", open_files, "path"_a, "route"_a.none())
      .def_prop_ro("metadata", [](const handle& self) { return self.files().metadata(); })
      .def_prop_ro(
          "route",
          [](const handle& self) { return route_names[static_cast<size_t>(self.files().route())]; })
      .def_prop_ro("route_reason", [](const handle& self) { return self.files().route_reason(); })
      .def("names", names_of)
      .def("tensor", tensor_at)
      .def("close", [](const handle& self) { self.opened->close(); }, no_gil);
  module.def(
      "load",
      [](const std::vector<const stored_array*>& wanted, int device) {
        return load_stored(wanted, device_of(device));
      },
      no_gil);
  module.def("save", save_borrowed, "tensors"_a, "path"_a, "metadata"_a, "max_shard_bytes"_a.none(),
             "sync"_a, "interruptible"_a);
}

}  // namespace seam::python
