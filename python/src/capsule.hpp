#pragma once

#include <cstdint>

#include <nanobind/nanobind.h>

#include "array.hpp"
#include "tensor.hpp"

// DLPack's Python protocol, in which a tensor travels in a capsule. Consumers and producers that
// predate DLPack 1 use the same protocol with an unversioned tensor.
namespace seam::python {

struct capsule_contents {
  array layout;  ///< Valid while the capsule lives.
  bool writable;
};

/// A look into an unused capsule, which stays unused and so calls the deleter itself.
capsule_contents look_into(nanobind::handle capsule);

/// A capsule whose consumer shares the tensor's memory.
nanobind::object versioned_capsule(const tensor& shared, std::uint64_t flags);
nanobind::object unversioned_capsule(const tensor& shared);

}  // namespace seam::python
