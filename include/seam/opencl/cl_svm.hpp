#pragma once

#include <concepts>
#include <cstddef>
#include <utility>

#include <seam/memory/basic_policy.hpp>
#include <seam/opencl/detail/cl_svm_driver.hpp>
#include <seam/opencl/svm_grain.hpp>

#if CL_HPP_TARGET_OPENCL_VERSION >= 200

namespace seam {

/// OpenCL shared virtual memory: host and kernels use the same addresses.
/// @tparam Align The least alignment of an allocation: any power of two, or 0 for the runtime's.
/// @tparam Grain `coarse`, `fine` or `atomics`.
template <std::size_t Align = 0, svm_grain Grain = coarse>
class cl_svm : public basic_policy<detail::cl_svm_driver<Grain != coarse>> {
  static_assert((Align & (Align - 1)) == 0,
                "seam: cl_svm's alignment must be a power of two, or 0");

 public:
  /// `flags` names the kernels' access.
  /// @throws unsupported naming the capability that the device lacks.
  /// @throws std::invalid_argument for a null queue or any other flag.
  /// @throws error
  explicit cl_svm(const cl::CommandQueue& on, cl_mem_flags flags = CL_MEM_READ_WRITE)
      : cl_svm::basic_policy{std::in_place, on, flags, Grain, Align} {}

  /// The same from a handle of the C API, which it retains: the caller still releases its own.
  explicit cl_svm(cl_command_queue on, cl_mem_flags flags = CL_MEM_READ_WRITE)
      : cl_svm{detail::cl_retained(on), flags} {}

  /// A new policy with the same flags, on another queue.
  /// @throws std::invalid_argument if that is of another device or context.
  [[nodiscard]] cl_svm on(const cl::CommandQueue& other) const {
    return cl_svm{this->driver().beside(other), this->driver().kernel_access()};
  }

  /// The same from a handle of the C API, which it retains.
  [[nodiscard]] cl_svm on(cl_command_queue other) const { return on(detail::cl_retained(other)); }
};

/// A `cl_svm`, or an adaptor over one.
template <class B>
concept cl_svm_backend =
    backend<B> && (std::same_as<detail::root_driver_of<B>, detail::cl_svm_driver<false>> ||
                   std::same_as<detail::root_driver_of<B>, detail::cl_svm_driver<true>>);

static_assert(pointer_backend<cl_svm<>> && !splittable_backend<cl_svm<>> &&
              splittable_backend<cl_svm<0, fine>>);

}  // namespace seam

#endif
