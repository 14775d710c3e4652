#include "capsule.hpp"

#include <memory>
#include <string>
#include <utility>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include "device.hpp"
#include "without_gil.hpp"

namespace seam::python {
namespace nb = nanobind;
using namespace nb::literals;

namespace {

template <class Managed>
constexpr const char* capsule_name = "dltensor";
template <>
constexpr const char* capsule_name<DLManagedTensorVersioned> = "dltensor_versioned";

/// Null if the capsule is of another kind. A consumer renames the capsule that it takes over.
template <class Managed>
Managed* contents_of(PyObject* capsule) noexcept {
  if (PyCapsule_IsValid(capsule, capsule_name<Managed>) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, capsule_name<Managed>));
}

/// The deleter touches nothing of Python's, so any thread may call it.
template <class Managed>
nb::object make_capsule(const tensor& shared, Managed fields) {
  struct share : Managed {
    std::shared_ptr<shared_memory> memory;
  };
  fields.dl_tensor = shared.layout;
  fields.deleter = [](Managed* self) { delete static_cast<share*>(self); };
  auto made = std::make_unique<share>(share{fields, shared.memory});
  PyObject* const capsule =
      PyCapsule_New(static_cast<Managed*>(made.get()), capsule_name<Managed>, [](PyObject* self) {
        if (auto* const unused = contents_of<Managed>(self)) unused->deleter(unused);
      });
  if (capsule == nullptr) throw nb::python_error{};
  made.release()->memory->note_consumer();
  return nb::steal(capsule);
}

nb::object ask_for_capsule(nb::handle array) {
  const auto [kind, ordinal] = nb::cast<std::pair<int, int>>(array.attr("__dlpack_device__")());
  const DLDevice device{static_cast<DLDeviceType>(kind), ordinal};
  const auto stream = without_gil([&] { return stream_of(device); });  // It may open the GPU.
  try {
    return array.attr("__dlpack__")(
        "stream"_a = stream,
        "max_version"_a = std::pair{DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION});
  } catch (const nb::python_error& refusal) {
    if (!refusal.matches(PyExc_TypeError)) throw;
  }
  return array.attr("__dlpack__")("stream"_a = stream);
}

}  // namespace

borrowed_tensor borrow(nb::handle array) {
  if (!nb::hasattr(array, "__dlpack__") || !nb::hasattr(array, "__dlpack_device__")) {
    const std::string message = std::string{"a "} + nb::inst_name(array).c_str() +
                                " does not support DLPack; give an array or a tensor";
    throw nb::type_error(message.c_str());
  }
  // The capsule keeps its name, so it calls the deleter itself when it ends.
  const nb::object capsule = ask_for_capsule(array);
  if (const auto* const old = contents_of<DLManagedTensor>(capsule.ptr())) {
    return {capsule, old->dl_tensor};
  }
  const auto* const managed = contents_of<DLManagedTensorVersioned>(capsule.ptr());
  if (managed == nullptr || managed->version.major != DLPACK_MAJOR_VERSION) {
    throw nb::buffer_error("__dlpack__ did not return an unused capsule of DLPack 1 or earlier");
  }
  return {capsule, managed->dl_tensor};
}

nb::object versioned_capsule(const tensor& shared, std::uint64_t flags) {
  return make_capsule(shared, DLManagedTensorVersioned{
                                  {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION}, {}, {}, flags, {}});
}

nb::object unversioned_capsule(const tensor& shared) {
  return make_capsule(shared, DLManagedTensor{});
}

}  // namespace seam::python
