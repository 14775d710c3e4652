#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <dlpack/dlpack.h>

#include <seam/interop/detail/dlpack_layout.hpp>
#include <seam/interop/dlpack_device.hpp>
#include <seam/interop/dlpack_type.hpp>
#include <seam/memory/buffer.hpp>
#include <seam/memory/detail/loan_extension.hpp>
#include <seam/shape/size.hpp>

namespace seam {
namespace detail {

struct call_dlpack_deleter {
  void operator()(DLManagedTensorVersioned* tensor) const noexcept {
    if (tensor->deleter != nullptr) tensor->deleter(tensor);
  }
};

[[noreturn]] inline void refuse_tensor(const std::string& reason) {
  throw std::invalid_argument{"from_dlpack: " + reason};
}

/// What a buffer needs of a tensor.
struct dlpack_demands {
  DLDevice device;
  std::optional<DLDataType> type;  // Bytes take any.
  std::size_t alignment;
  bool writes;
};

/// The number of elements of a tensor, which must be dense and row-major.
inline std::size_t dense_count(const DLTensor& tensor, std::size_t element_bytes) {
  if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr)) {
    refuse_tensor("the tensor has " + std::to_string(tensor.ndim) + " axes and no valid shape");
  }
  const dlpack_axes shape{tensor.shape, static_cast<std::size_t>(tensor.ndim)};
  const std::vector<std::int64_t> dense = row_major_strides(shape, element_bytes);
  if (has_no_elements(shape)) return 0;
  // Before DLPack 1.2, a dense tensor need not have strides.
  const dlpack_axes strides{tensor.strides != nullptr ? tensor.strides : dense.data(),
                            shape.size()};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1 || strides[axis] == dense[axis]) continue;
    refuse_tensor("the tensor of shape " + text_of_axes(shape) + " has the strides " +
                  text_of_axes(strides) + ", but a buffer's are " + text_of_axes(dense) +
                  "; make it contiguous first");
  }
  return shape.empty() ? 1 : static_cast<std::size_t>(shape[0] * dense[0]);
}

/// The memory of a tensor that meets the demands.
inline std::span<std::byte> bytes_to_import(const DLManagedTensorVersioned* managed,
                                            const dlpack_demands& wanted) {
  if (managed == nullptr) refuse_tensor("the tensor is null");
  // Under another major version, the other fields may lie elsewhere.
  if (managed->version.major != DLPACK_MAJOR_VERSION) {
    refuse_tensor("the tensor is of DLPack " + std::to_string(managed->version.major) +
                  ", but seam reads DLPack 1; ask its producer for that version");
  }
  const DLTensor& tensor = managed->dl_tensor;
  if (!can_import(wanted.device, tensor.device)) {
    refuse_tensor("the tensor is on " + dlpack_name(tensor.device) + ", but the policy is on " +
                  dlpack_name(wanted.device) + "; use a policy of the tensor's device");
  }
  if (wanted.type && !same_type(tensor.dtype, *wanted.type)) {
    refuse_tensor("the tensor holds " + dlpack_name(tensor.dtype) + ", but the buffer would hold " +
                  dlpack_name(*wanted.type) + "; ask for the tensor's type, or for std::byte");
  }
  if (wanted.writes && (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0) {
    refuse_tensor("the tensor is read-only, but the buffer would not be; ask for const elements");
  }
  const std::size_t element_bytes = dlpack_element_bytes(tensor.dtype);
  const std::size_t count = dense_count(tensor, element_bytes);
  if (count == 0) return {};
  if (tensor.data == nullptr) refuse_tensor("the tensor has elements, but its data is null");
  std::byte* const first = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  if (address_of(first) % wanted.alignment != 0) {
    refuse_tensor("the tensor's alignment is " +
                  std::to_string(alignment_within(address_of(first))) + ", but its elements need " +
                  std::to_string(wanted.alignment) + "; ask for std::byte");
  }
  return {first, count * element_bytes};
}

}  // namespace detail

/// What `from_dlpack<T>` returns: a `buffer<T, B>`, or for a const `T`, a pointer to a const one.
template <class T, backend B>
using dlpack_buffer =
    std::conditional_t<std::is_const_v<T>, std::unique_ptr<const buffer<std::remove_const_t<T>, B>>,
                       buffer<std::remove_const_t<T>, B>>;

/// Takes over another library's tensor, without a copy. It must be dense and row-major, and hold
/// `T`, unless that is `std::byte`. A read-only tensor needs a const `T`.
///
/// The producer's work must be over, or on the policy's queue, or on the stream `producer`. The
/// tensor's deleter is called once, when the buffer, its guards and their work have ended, by the
/// thread that ends the last of them. For an empty tensor that is now, so read the shape first.
/// After a failure the caller still owns the tensor.
///
/// The buffer is flat, and starts at the tensor's `byte_offset`. The tensor may be of any minor
/// version of DLPack 1, and the stride of an axis with one element is ignored. It must lie on the
/// policy's device, except that `host` also takes pinned memory, and `cuda_device` managed memory.
/// `cuda_managed` only exports.
///
/// Imports may overlap. Each is a buffer of its own, so guards find no conflict between two of
/// them.
/// @throws std::invalid_argument for another version, device, type, layout or alignment.
/// @throws unsupported for a `producer`, if the driver is asynchronous and has no `join`.
/// @throws error
template <class T, dlpack_backend B>
  requires detail::dlpack_element<std::remove_const_t<T>> && adopting_backend<B>
[[nodiscard]] dlpack_buffer<T, B> from_dlpack(DLManagedTensorVersioned* tensor, const B& policy,
                                              const std::optional<queue_of<B>>& producer = {},
                                              source_site where = source_site::here()) {
  using element = std::remove_const_t<T>;
  detail::dlpack_demands wanted{dlpack_device(policy), {}, alignof(T), !std::is_const_v<T>};
  if constexpr (!std::same_as<element, std::byte>) wanted.type = dlpack_type<element>::value;
  const std::span<std::byte> bytes = detail::bytes_to_import(tensor, wanted);

  if constexpr (detail::extends_loans<detail::driver_of<B>>) {
    if (producer) policy.driver().join(*producer);
  } else if (producer) {
    detail::refuse_unless_synchronous<detail::driver_of<B>>();
  }
  // The keeper gets the tensor only when nothing can fail any more.
  const auto keeper =
      std::make_shared<std::unique_ptr<DLManagedTensorVersioned, detail::call_dlpack_deleter>>();
  auto made = detail::internals::make<buffer<element, B>>(detail::block_handle<B>{
      policy, {bytes.size(), alignof(T), side::device, where}, bytes.data(), keeper});
  if constexpr (std::is_const_v<T>) {
    auto constant = std::make_unique<const buffer<element, B>>(std::move(made));
    keeper->reset(tensor);
    return constant;
  } else {
    keeper->reset(tensor);
    return made;
  }
}

}  // namespace seam
