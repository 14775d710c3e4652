#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <dlpack/dlpack.h>

#include <seam/channel/detail/release_hold.hpp>
#include <seam/interop/detail/dlpack_layout.hpp>
#include <seam/interop/dlpack_device.hpp>
#include <seam/interop/dlpack_type.hpp>
#include <seam/memory/buffer.hpp>
#include <seam/memory/lend.hpp>
#include <seam/platform/fork.hpp>
#include <seam/runtime/detail/device_wait.hpp>
#include <seam/shape/size.hpp>

namespace seam {

/// A tensor's shape or its strides: one number for each axis, of any integer type. The constructors
/// throw `std::invalid_argument` for one that is negative or beyond `PTRDIFF_MAX`.
class dlpack_extents {
 public:
  /// No axes, which is the shape of a scalar.
  dlpack_extents() = default;

  /// As in `{rows, columns}`.
  dlpack_extents(std::initializer_list<size_arg> each) {
    for (const size_arg value : each) add(value);
  }

  /// From a vector, an array or a span.
  template <host_range R>
    requires detail::integer<detail::range_element_t<const R>>
  dlpack_extents(const R& each) {
    for (const size_arg value : each) add(value);
  }

  /// The numbers, as DLPack has them.
  [[nodiscard]] const std::vector<std::int64_t>& values() const noexcept { return values_; }

 private:
  void add(std::size_t value) {
    detail::checked_count("an extent or a stride", value, 0, detail::max_bytes);
    values_.push_back(static_cast<std::int64_t>(value));
  }

  std::vector<std::int64_t> values_;
};

/// The settings of `to_dlpack`.
template <class Queue>
struct dlpack_options {
  /// The consumer's stream, which must outlive the tensor. It waits for the work on the policy's
  /// queue, so that the host need not, and the memory is kept until its own work is over.
  std::optional<Queue> consumer{};
  /// Another element type of the same size. A buffer of `std::byte` takes one of any size.
  std::optional<DLDataType> type{};
  /// In the tensor's elements. By default it is dense and row-major.
  std::optional<dlpack_extents> strides{};
  std::size_t offset = 0;  ///< How many such elements lie before the tensor's first.
  bool read_only = false;  ///< Tells the consumer not to write.
};

namespace detail {

/// Owns all that an exported tensor points at. The consumer works under one long loan.
template <class T, backend B>
struct dlpack_export {
  static void destroy(DLManagedTensorVersioned* self) noexcept {
    auto* const ended = static_cast<dlpack_export*>(self->manager_ctx);
    if (!ended->unknown_streams) return delete ended;
    release_or_hold([ended] { delete ended; });
  }

  buffer<T, B> memory;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  device_span<T, B> loan{};
  DLManagedTensorVersioned tensor{};
  std::shared_ptr<void> unknown_streams{};  // Waits for them, and so is the first to be destroyed.
};

/// For a consumer that names no stream: an object whose end waits for all the work on the policy's
/// device, or null if the policy has no such wait. A pool would else reuse the memory at once.
template <backend B>
std::shared_ptr<void> wait_for_unknown_streams([[maybe_unused]] const B& policy) {
  std::shared_ptr<void> made;
  using root = root_driver_of<B>;
  if constexpr (runs_on<root, cuda_api> || runs_on<root, hip_api>) {
    run_or_refuse(
        "beside a channel's kernel, to_dlpack needs the consumer's stream, or it could never tell "
        "when to reuse the memory; name that stream in dlpack_options::consumer",
        [&] {
          made =
              make_shared_in_process<device_wait<typename root::api>>(root_driver(policy).place());
        });
  }
  return made;
}

inline std::vector<std::int64_t> strides_to_export(dlpack_axes shape,
                                                   const std::optional<dlpack_extents>& given,
                                                   std::size_t element_bytes) {
  std::vector<std::int64_t> dense = row_major_strides(shape, element_bytes);
  if (!given) return dense;
  if (given->values().size() == shape.size()) return given->values();
  throw std::invalid_argument{"to_dlpack was given the shape " + text_of_axes(shape) +
                              " and the strides " + text_of_axes(given->values()) +
                              "; give one stride for each axis"};
}

}  // namespace detail

/// Gives a buffer to another library, as a tensor of that shape, without a copy. The tensor's
/// deleter frees the buffer; call it once, on any thread.
///
/// Unless `options` names the consumer's stream, this waits for the policy's queue, and on CUDA and
/// HIP the deleter waits for the whole device. A failure leaves `from` as it was.
///
/// The wait for the device keeps a pool from reusing the memory under the consumer's kernel, and it
/// leaves a stream capture intact. But it holds up the thread that drops the tensor, so name the
/// consumer where you can. On an asynchronous driver that is not built on CUDA or HIP, seam cannot
/// wait for a consumer that is not named, whose work must then be over when it calls the deleter.
///
/// The shape `{}` is a scalar, and a tensor with an extent of 0 has null `data`. `options.offset`
/// is added to `data`, because several frameworks ignore `byte_offset`.
/// @throws std::invalid_argument if the tensor does not fit in the buffer, its type has another
///         size, or the consumer's stream is of another device.
/// @throws coherence_error if a guard of the buffer is held.
/// @throws unsupported for a `consumer`, if the driver is asynchronous and has no `fork`; and
///         on CUDA and HIP without a `consumer`, beside the kernel of a `channel`.
/// @throws out_of_memory, error
template <detail::dlpack_element T, dlpack_backend B>
[[nodiscard]] DLManagedTensorVersioned* to_dlpack(buffer<T, B>&& from, const dlpack_extents& shape,
                                                  const dlpack_options<queue_of<B>>& options = {},
                                                  source_site where = source_site::here()) {
  const DLDataType type = options.type.value_or(dlpack_type<T>::value);
  const std::size_t element_bytes = detail::dlpack_element_bytes(type);
  if (!std::same_as<T, std::byte> && element_bytes != sizeof(T)) {
    throw std::invalid_argument{"to_dlpack cannot give a buffer of " +
                                detail::dlpack_name(dlpack_type<T>::value) + " the type " +
                                detail::dlpack_name(type) + "; choose one of the same size"};
  }

  using exported = detail::dlpack_export<T, B>;
  std::unique_ptr<exported> made{
      new exported{buffer<T, B>{from.policy()}, shape.values(),
                   detail::strides_to_export(shape.values(), options.strides, element_bytes)}};
  const bool empty = detail::has_no_elements(made->shape);
  const std::size_t room = from.size_bytes() / element_bytes;
  if (options.offset > room ||
      (!empty && !detail::fits_within(made->shape, made->strides, room - options.offset))) {
    throw std::invalid_argument{
        "a tensor of shape " + detail::text_of_axes(made->shape) + ", strides " +
        detail::text_of_axes(made->strides) + " and offset " + std::to_string(options.offset) +
        " does not fit in a buffer of " + std::to_string(room) + " elements; make it smaller"};
  }

  made->loan = lend(from, read_write, where);
  bool ordered = false;
  if constexpr (detail::extends_loans<detail::driver_of<B>>) {
    ordered = options.consumer.has_value();
    if (ordered) made->loan.also_on(*options.consumer);
  } else if (options.consumer) {
    detail::refuse_unless_synchronous<detail::driver_of<B>>();
  }
  if (!ordered && !empty) {
    // The refusal comes first, because the policy's queue may be the one that a channel occupies.
    made->unknown_streams = detail::wait_for_unknown_streams(from.policy());
    from.policy().finish();
  }

  // The offset goes into `data`, because several frameworks refuse or ignore `byte_offset`.
  auto* const start = reinterpret_cast<std::byte*>(made->loan.data());
  made->tensor = {.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
                  .manager_ctx = made.get(),
                  .deleter = exported::destroy,
                  .flags = options.read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0,
                  .dl_tensor = {.data = empty ? nullptr : start + options.offset * element_bytes,
                                .device = dlpack_device(from.policy()),
                                .ndim = static_cast<std::int32_t>(made->shape.size()),
                                .dtype = type,
                                .shape = made->shape.data(),
                                .strides = made->strides.data(),
                                .byte_offset = 0}};
  made->memory = std::move(from);
  return &made.release()->tensor;
}

}  // namespace seam
