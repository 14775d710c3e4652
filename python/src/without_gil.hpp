#pragma once

#include <concepts>

#include <nanobind/nanobind.h>

namespace seam::python {

/// Returns `work()`, during which other Python threads run. It must not touch a Python object.
template <std::invocable Work>
auto without_gil(Work work) {
  const nanobind::gil_scoped_release released;
  return work();
}

}  // namespace seam::python
