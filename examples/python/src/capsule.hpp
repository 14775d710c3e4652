#pragma once

#include <cstdint>

#include <dlpack/dlpack.h>
#include <nanobind/nanobind.h>

#include "tensor.hpp"

// DLPack's Python protocol, in which a tensor travels in a capsule. Consumers and producers that
// predate DLPack 1 use the same protocol with an unversioned tensor.
namespace seam::python {

/// A look at another library's array, which is valid while `capsule` lives.
struct borrowed_tensor {
  nanobind::object capsule;
  DLTensor layout;
};

/// Asks the array's library to put seam's stream behind its own work on the array.
borrowed_tensor borrow(nanobind::handle array);

/// A capsule whose consumer shares the tensor's memory.
nanobind::object versioned_capsule(const tensor& shared, std::uint64_t flags);
nanobind::object unversioned_capsule(const tensor& shared);

}  // namespace seam::python
