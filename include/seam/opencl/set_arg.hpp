#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include <seam/memory/device_span.hpp>
#include <seam/memory/loan_set.hpp>
#include <seam/opencl/cl_buffer.hpp>
#include <seam/opencl/cl_svm.hpp>

// Each function here takes a `cl::Kernel` or a `cl_kernel`, and keeps neither.
namespace seam {

namespace detail {

inline void set_memory_arg(cl_kernel_ref kernel, cl_uint index, cl_mem memory) {
  cl_check(clSetKernelArg(kernel.handle, index, sizeof(cl_mem), static_cast<const void*>(&memory)),
           "clSetKernelArg");
}

inline void set_offset_arg(cl_kernel_ref kernel, cl_uint index, cl_ulong offset) {
  cl_check(clSetKernelArg(kernel.handle, index, sizeof offset, &offset), "clSetKernelArg");
}

}  // namespace detail

/// Sets a `global T*` argument to the loan's first element, through a sub-buffer if the loan is a
/// part of its allocation. Enqueue the kernel before the loan ends. A sub-buffer serves later loans
/// of the same range, and is kept until its buffer is freed. If a buffer is lent in many different
/// ranges, those that have gone unused are released, so about 128 remain.
/// @throws std::invalid_argument if the device allows no sub-buffer there.
/// @throws error
template <class T, cl_buffer_backend B>
void set_arg(detail::cl_kernel_ref kernel, cl_uint index, const device_span<T, B>& loan) {
  const auto parts = detail::internals::of(loan);
  if (parts.target == nullptr) return detail::set_memory_arg(kernel, index, nullptr);
  auto& device = parts.target->owner.driver;
  cl_mem memory = device.device(parts.target->memory)();
  if (!parts.whole) {
    auto& root = driver_traits<detail::driver_of<B>>::root(device);
    const auto part = root.sub_buffer(memory, {parts.offset, parts.bytes});
    parts.loan.keep(part);  // A kernel does not retain its arguments.
    memory = (*part)();
  }
  detail::set_memory_arg(kernel, index, memory);
}

/// Sets two arguments, `global T* base, ulong offset`, so that `base[offset]` is the loan's first
/// element. It works at any offset.
/// @throws error
template <class T, cl_buffer_backend B>
void set_arg_with_offset(detail::cl_kernel_ref kernel, cl_uint index,
                         const device_span<T, B>& loan) {
  detail::set_memory_arg(kernel, index, loan.buffer()());
  detail::set_offset_arg(kernel, index + 1, loan.offset());
}

/// Refused: the loan would end before the kernel is enqueued.
template <class T, backend B>
void set_arg(detail::cl_kernel_ref /*kernel*/, cl_uint /*index*/,
             const device_span<T, B>&& /*loan*/) {
  static_assert(!backend<B>, "seam: this loan would end before the launch; give it a name");
}

/// Refused: the loan would end before the kernel is enqueued.
template <class T, backend B>
void set_arg_with_offset(detail::cl_kernel_ref kernel, cl_uint index,
                         const device_span<T, B>&& loan) {
  set_arg(kernel, index, std::move(loan));
}

#if CL_HPP_TARGET_OPENCL_VERSION >= 200

/// Sets a `global T*` argument to the loan's first element.
/// @throws error
template <class T, cl_svm_backend B>
void set_arg(detail::cl_kernel_ref kernel, cl_uint index, const device_span<T, B>& loan) {
  detail::cl_check(clSetKernelArgSVMPointer(kernel.handle, index, loan.data()),
                   "clSetKernelArgSVMPointer");
}

/// Sets the same two arguments as on `cl_buffer`, so that one kernel serves both; the offset is 0.
/// @throws error
template <class T, cl_svm_backend B>
void set_arg_with_offset(detail::cl_kernel_ref kernel, cl_uint index,
                         const device_span<T, B>& loan) {
  set_arg(kernel, index, loan);
  detail::set_offset_arg(kernel, index + 1, 0);
}

/// Tells a kernel that it may reach these blocks through pointers. It replaces any earlier list.
/// @throws error, out_of_memory
template <cl_svm_backend B>
void declare(detail::cl_kernel_ref kernel, const loan_set<B>& loans) {
  // An empty set must replace the earlier list too. NVIDIA's runtime refuses an empty list, and
  // crashes at the launch if the list holds a null or a freed pointer.
  void* const placeholder =
      loans.size() == 0 ? detail::root_driver(loans.policy()).placeholder() : nullptr;
  const auto list = loans.size() == 0 ? std::span{&placeholder, 1} : loans.addresses();
  detail::cl_check(clSetKernelExecInfo(kernel.handle, CL_KERNEL_EXEC_INFO_SVM_PTRS,
                                       list.size_bytes(), static_cast<const void*>(list.data())),
                   "clSetKernelExecInfo");
}

/// Sets a pointer argument to an address in one of the lent blocks, such as a list's head, and
/// declares them all.
/// @throws error
template <cl_svm_backend B>
void set_arg(detail::cl_kernel_ref kernel, cl_uint index, const loan_set<B>& loans,
             const void* pointer) {
  declare(kernel, loans);
  detail::cl_check(clSetKernelArgSVMPointer(kernel.handle, index, loans.on_device(pointer)),
                   "clSetKernelArgSVMPointer");
}

/// Refused: the loans would end before the kernel is enqueued.
template <cl_svm_backend B>
void declare(detail::cl_kernel_ref /*kernel*/, const loan_set<B>&& /*loans*/) {
  static_assert(!backend<B>, "seam: these loans would end before the launch; give them a name");
}

/// Refused: the loans would end before the kernel is enqueued.
template <cl_svm_backend B>
void set_arg(detail::cl_kernel_ref kernel, cl_uint /*index*/, const loan_set<B>&& loans,
             const void* /*pointer*/) {
  declare(kernel, std::move(loans));
}

/// Lends every live block of `from`, and declares them to `kernel`.
/// @throws coherence_error, error
template <cl_svm_backend B, access_tag A>
[[nodiscard]] loan_set<B> lend_all(const B& from, A access, detail::cl_kernel_ref kernel,
                                   source_site where = source_site::here()) {
  loan_set<B> loans = lend_all(from, access, where);
  declare(kernel, loans);
  return loans;
}

#endif

}  // namespace seam
