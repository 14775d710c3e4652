#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include <seam/memory/basic_policy.hpp>
#include <seam/memory/buffer.hpp>
#include <seam/memory/lend.hpp>
#include <seam/opencl/detail/cl_buffer_driver.hpp>

namespace seam {

/// OpenCL buffer objects, which every device from OpenCL 1.2 on has.
class cl_buffer : public basic_policy<detail::cl_buffer_driver> {
 public:
  /// `flags` may name a kernel access, a host access and `CL_MEM_ALLOC_HOST_PTR`.
  /// @throws std::invalid_argument for a null queue or flags that do not go together.
  /// @throws error
  explicit cl_buffer(const cl::CommandQueue& on, cl_mem_flags flags = CL_MEM_READ_WRITE)
      : basic_policy{std::in_place, on, flags, std::span<const std::byte>{}} {}

  /// With `CL_MEM_COPY_HOST_PTR`, every allocation starts as a copy of the start of `range`. With
  /// `CL_MEM_USE_HOST_PTR`, `range` is the storage of one allocation at a time, and is up to date
  /// once that is freed, unless the flags forbid the host to read. Either way it must outlive the
  /// allocations.
  /// @throws std::invalid_argument if the flags do not go together or with the range.
  /// @throws error
  template <host_range R>
    requires std::is_trivially_copyable_v<detail::range_element_t<R>>
  cl_buffer(const cl::CommandQueue& on, cl_mem_flags flags, R&& range)
      : basic_policy{std::in_place, on, flags, storage(flags, detail::as_span(range))} {
    static_assert(
        std::is_lvalue_reference_v<R> || std::ranges::enable_borrowed_range<std::remove_cv_t<R>>,
        "seam: every allocation reads this range, so it cannot be a temporary; give it a name");
  }

  /// The same from a handle of the C API, which it retains: the caller still releases its own.
  explicit cl_buffer(cl_command_queue on, cl_mem_flags flags = CL_MEM_READ_WRITE)
      : cl_buffer{detail::cl_retained(on), flags} {}

  /// The same with a host range.
  template <host_range R>
    requires std::is_trivially_copyable_v<detail::range_element_t<R>>
  cl_buffer(cl_command_queue on, cl_mem_flags flags, R&& range)
      : cl_buffer{detail::cl_retained(on), flags, std::forward<R>(range)} {}

  /// A new policy with the same flags, on another queue.
  /// @throws std::invalid_argument if that is of another device or context, or if this policy has a
  /// host range.
  [[nodiscard]] cl_buffer on(const cl::CommandQueue& other) const {
    return cl_buffer{driver().beside(other), driver().flags()};
  }

  /// The same from a handle of the C API, which it retains.
  [[nodiscard]] cl_buffer on(cl_command_queue other) const {
    return on(detail::cl_retained(other));
  }

 private:
  template <class T>
  static std::span<const std::byte> storage(cl_mem_flags flags, std::span<T> range) {
    detail::require(!std::is_const_v<T> || (flags & CL_MEM_USE_HOST_PTR) == 0,
                    "CL_MEM_USE_HOST_PTR writes to its range; use CL_MEM_COPY_HOST_PTR for const "
                    "data");
    return std::as_bytes(range);
  }
};

/// `cl_buffer`, or an adaptor over it.
template <class B>
concept cl_buffer_backend =
    backend<B> && std::same_as<detail::root_driver_of<B>, detail::cl_buffer_driver>;

/// A `buffer` over an existing OpenCL buffer, which it retains and does not copy. Work that is
/// already on the policy's queue counts as a loan.
/// @throws std::invalid_argument if `existing` is null, is of another context, is not a whole
///         number of elements long, or overlaps a buffer that the policy has already.
/// @throws error
template <class T, cl_buffer_backend B>
  requires adopting_backend<B>
[[nodiscard]] buffer<T, B> adopt(const cl::Buffer& existing, const B& from,
                                 source_site where = source_site::here()) {
  detail::require(existing() != nullptr, "this cl::Buffer is null; create it first");
  const auto bytes = detail::cl_memory_property<std::size_t>(existing(), CL_MEM_SIZE);
  detail::require(bytes % sizeof(T) == 0,
                  "this cl::Buffer is not a whole number of elements long; adopt it as bytes");
  return detail::internals::make<buffer<T, B>>(
      detail::block_handle<B>{from, {bytes, alignof(T), side::device, where}, existing()});
}

static_assert(cl_buffer_backend<cl_buffer> && !pointer_backend<cl_buffer> &&
              !splittable_backend<cl_buffer>);

}  // namespace seam
