#include "capsule.hpp"

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include <seam/memory/error.hpp>

#include "errors.hpp"

namespace seam::python {
namespace nb = nanobind;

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
nb::object make_capsule(const tensor& shared, const Managed& fields) {
  struct share : Managed {
    tensor kept;
    integers shape;
    integers strides;
  };
  const array& layout = shared.layout();
  auto made = std::make_unique<share>(share{fields, shared, layout.shape, layout.strides});
  for (std::int64_t& stride : made->strides) {
    stride /= static_cast<std::int64_t>(layout.type->bytes());
  }
  made->dl_tensor = {.data = layout.size() == 0 ? nullptr : layout.data,
                     .device = layout.device,
                     .ndim = static_cast<std::int32_t>(layout.shape.size()),
                     .dtype = layout.type->dlpack,
                     .shape = made->shape.data(),
                     .strides = made->strides.data(),
                     .byte_offset = 0};
  made->deleter = [](Managed* self) { delete static_cast<share*>(self); };
  PyObject* const capsule =
      PyCapsule_New(static_cast<Managed*>(made.get()), capsule_name<Managed>, [](PyObject* self) {
        if (auto* const unused = contents_of<Managed>(self)) unused->deleter(unused);
      });
  if (capsule == nullptr) throw nb::python_error{};
  made.release()->kept.note_consumer();
  return nb::steal(capsule);
}

DLDevice known_device(DLDevice device) {
  if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) return cpu;
  if (device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged) {
    return {kDLCUDA, device.device_id};
  }
  throw unsupported{"the array's DLPack device type is " + std::to_string(device.device_type) +
                    ", but seam knows only the CPU and CUDA"};
}

array layout_of(const DLTensor& given) {
  const element_type* const type = find_type(given.dtype);
  if (type == nullptr) {
    throw wrong_type{"seam does not know DLPack's type " + std::to_string(given.dtype.code) +
                     " of " + std::to_string(given.dtype.bits) + " bits; view it as integers"};
  }
  array made = array::dense(static_cast<std::byte*>(given.data) + given.byte_offset,
                            known_device(given.device), *type,
                            integers(given.shape, given.shape + given.ndim));
  // Before DLPack 1.2, a dense tensor need not have strides.
  for (std::size_t d = 0; given.strides != nullptr && d < made.shape.size(); ++d) {
    made.strides[d] = given.strides[d] * static_cast<std::int64_t>(type->bytes());
  }
  return made;
}

}  // namespace

capsule_contents look_into(nb::handle capsule) {
  // An unversioned tensor cannot say that it may be written.
  if (const auto* const old = contents_of<DLManagedTensor>(capsule.ptr())) {
    return {layout_of(old->dl_tensor), false};
  }
  const auto* const managed = contents_of<DLManagedTensorVersioned>(capsule.ptr());
  if (managed == nullptr || managed->version.major != DLPACK_MAJOR_VERSION) {
    throw nb::buffer_error("__dlpack__ did not return an unused capsule of DLPack 1 or earlier");
  }
  constexpr auto not_its_own = DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED;
  return {layout_of(managed->dl_tensor), (managed->flags & not_its_own) == 0};
}

nb::object versioned_capsule(const tensor& shared, std::uint64_t flags) {
  return make_capsule(shared, DLManagedTensorVersioned{
                                  {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION}, {}, {}, flags, {}});
}

nb::object unversioned_capsule(const tensor& shared) {
  return make_capsule(shared, DLManagedTensor{});
}

}  // namespace seam::python
