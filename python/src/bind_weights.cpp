// `_core.WeightStore` and `_core.Weight`.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>

#include <nanobind/stl/optional.h>

#include "bindings.hpp"
#include "capsule.hpp"
#include "weights.hpp"
#include "without_gil.hpp"

namespace seam::python {
namespace nb = nanobind;
using namespace nb::literals;

namespace {

/// Ending a weight or its store waits for the device, so that happens without the GIL.
template <class T>
struct end_without_gil {
  void operator()(T* ended) const noexcept {
    without_gil([ended] { delete ended; });
  }
};

template <class T>
struct python_handle {
  std::unique_ptr<T, end_without_gil<T>> held;

  template <std::invocable Make>
  static python_handle of(Make make) {
    return {decltype(held){without_gil(make).release()}};
  }
};

using weight_handle = python_handle<weight>;
using store_handle = python_handle<weight_store>;

std::span<std::byte> dense_bytes(const borrowed_array& of) {
  if (of.layout.on_gpu() || !of.layout.is_dense()) {
    throw std::invalid_argument{"a weight's bytes must be dense and on the CPU"};
  }
  return {of.layout.data, of.layout.bytes()};
}

weight_handle add_weight(const store_handle& store, const borrowed_array& from) {
  return weight_handle::of([&] {
    if (!from.stored) return store.held->add(dense_bytes(from));
    return store.held->add(from.stored->source_for(store.held->device()).file());
  });
}

nb::dict stats_of(const store_handle& store) {
  const spilling_stats now = without_gil([&] { return store.held->stats(); });
  nb::dict result;
  result["held_bytes"] = now.held_bytes;
  result["host_bytes"] = now.host_bytes;
  result["pinned_bytes"] = now.pinned_bytes;
  result["bytes_in"] = now.bytes_in;
  result["bytes_out"] = now.bytes_out;
  return result;
}

}  // namespace

void bind_weights(nb::module_& module) {
  nb::class_<weight_handle>{module, "Weight"}
      .def(
          "lend",
          [](const weight_handle& self, bool writes, std::optional<std::uintptr_t> stream) {
            return unversioned_capsule(
                without_gil([&] { return self.held->lend(writes, stream); }));
          },
          "writes"_a, "stream"_a.none())
      .def("read", [](const weight_handle& self, const borrowed_array& into) {
        without_gil([&] { self.held->read(dense_bytes(into)); });
      });
  nb::class_<store_handle>{module, "WeightStore"}
      .def_static(
          "open",
          [](int device, std::size_t budget, std::optional<std::uintptr_t> stream) {
            return store_handle::of(
                [&] { return weight_store::open(device_of(device), budget, stream); });
          },
          "device"_a, "budget"_a, "stream"_a.none())
      .def("add", add_weight)
      .def("stats", stats_of);
}

}  // namespace seam::python
