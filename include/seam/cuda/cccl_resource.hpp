#pragma once

#include <concepts>
#include <cstddef>

// Before CCCL 3.1, <cuda/memory_resource> is empty without this.
#ifndef LIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE
#define LIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE
#endif
#include <cuda/memory_resource>

#include <seam/cuda/cuda_api.hpp>
#include <seam/memory/basic_policy.hpp>
#include <seam/memory/detail/loan_claim.hpp>
#include <seam/memory/error_handler.hpp>

namespace seam {

namespace detail {

/// A CUDA policy, or an adaptor over one.
template <class B>
concept cuda_backend = backend<B> && std::same_as<typename root_driver_of<B>::api, cuda_api>;

}  // namespace detail

/// A CCCL memory resource of `device_accessible` memory, with the members that CCCL asks for before
/// and since its version 3.1. Over a `pool`, it serves Thrust's and CUB's temporary storage with no
/// driver call. `seam/cuda.hpp` leaves this header out, because CCCL is slow to compile.
///
/// An allocation is lent to the device from start to end, and is ready on any stream at once. A
/// free follows the work on the policy's stream, and on the stream that it names; a pool does not
/// wait for that work. Give the resource a pool of its own: where it gets the memory of a freed
/// `buffer`, it waits for that buffer's work. A pointer that this policy did not give goes to the
/// error handler. It needs CCCL 2.3 (CUDA 12.4) or later. Before CCCL 3.1, include this header
/// before `<cuda/memory_resource>`, or define `LIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE`
/// yourself.
template <detail::cuda_backend B>
class cccl_resource {
  static constexpr std::size_t usual_alignment = 256;  // That of cudaMalloc.

 public:
  /// Allocates from `from`. `checked` names `where` as the place of the allocations.
  explicit cccl_resource(const B& from, source_site where = source_site::here()) noexcept
      : policy_{from}, where_{where} {
    detail::internals::of(policy_).index.expect_any_start();  // A free gives a device address.
  }

  /// Device memory; null, with no driver call, for no bytes.
  /// @throws std::invalid_argument if `alignment` is not a power of two.
  /// @throws std::bad_array_new_length, out_of_memory, error
  [[nodiscard]] void* allocate_sync(std::size_t bytes,
                                    std::size_t alignment = usual_alignment) const {
    detail::check_alignment(alignment);
    if (bytes == 0) return nullptr;
    auto& owner = detail::internals::of(policy_);
    auto& made =
        owner.acquire({detail::bytes_of<std::byte>(bytes), alignment, side::device, where_});
    try {
      detail::fix_place(made, where_);
      // A pool hands out the memory of a freed buffer with its work still pending.
      owner.line.wait(detail::pending_work(made));
    } catch (...) {
      owner.release(made);
      throw;
    }
    made.reuse_when_idle = true;
    return policy_.driver().device(made.memory);
  }

  /// Frees behind the work on the policy's stream.
  void deallocate_sync(void* pointer, std::size_t bytes,
                       std::size_t alignment = usual_alignment) const noexcept {
    deallocate(cuda::stream_ref{policy_.queue()}, pointer, bytes, alignment);
  }

  /// `allocate_sync`, and throws what that throws.
  [[nodiscard]] void* allocate(cuda::stream_ref /*stream*/, std::size_t bytes,
                               std::size_t alignment = usual_alignment) const {
    return allocate_sync(bytes, alignment);
  }

  /// Frees behind the work on `stream` too. If the driver cannot order that, the error handler is
  /// told, and the memory stays allocated.
  void deallocate(cuda::stream_ref stream, void* pointer, std::size_t /*bytes*/,
                  std::size_t /*alignment*/ = usual_alignment) const noexcept {
    if (pointer != nullptr) detail::report_failure_of([&] { release(stream.get(), pointer); });
  }

  /// `allocate_sync`, by its name before CCCL 3.1.
  [[nodiscard]] void* allocate(std::size_t bytes, std::size_t alignment = usual_alignment) const {
    return allocate_sync(bytes, alignment);
  }

  /// `deallocate_sync`, by its name before CCCL 3.1.
  void deallocate(void* pointer, std::size_t bytes,
                  std::size_t alignment = usual_alignment) const noexcept {
    deallocate_sync(pointer, bytes, alignment);
  }

  /// `allocate` on a stream, by its name before CCCL 3.1.
  [[nodiscard]] void* allocate_async(std::size_t bytes, std::size_t alignment,
                                     cuda::stream_ref stream) const {
    return allocate(stream, bytes, alignment);
  }

  /// `deallocate` on a stream, by its name before CCCL 3.1.
  void deallocate_async(void* pointer, std::size_t bytes, std::size_t alignment,
                        cuda::stream_ref stream) const noexcept {
    deallocate(stream, pointer, bytes, alignment);
  }

  /// The policy that it allocates from.
  [[nodiscard]] const B& policy() const noexcept { return policy_; }

  /// Equal if the policies are.
  bool operator==(const cccl_resource& other) const noexcept { return policy_ == other.policy_; }

  /// Tells CCCL that kernels can reach the memory.
  friend constexpr void get_property(const cccl_resource& /*resource*/,
                                     cuda::mr::device_accessible /*property*/) noexcept {}

 private:
  void release(cudaStream_t stream, void* pointer) const {
    auto& owner = detail::internals::of(policy_);
    auto* const freed = owner.index.find_start(pointer);
    if (freed == nullptr || !freed->live || freed->home != side::device || freed->adopted) {
      throw detail::refuse_free(owner.driver, pointer);
    }
    if (stream != policy_.queue()) owner.driver.join(stream);
    detail::assume_in_use(*freed, where_);
    owner.release(*freed);
  }

  B policy_;
  source_site where_;
};

}  // namespace seam
