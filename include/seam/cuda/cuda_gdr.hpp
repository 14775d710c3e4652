#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <utility>

#include <seam/cuda/detail/gdr_driver.hpp>
#include <seam/cuda/gdr_mapping.hpp>
#include <seam/cuda/gdr_options.hpp>
#include <seam/memory/buffer.hpp>
#include <seam/runtime/stream_policy.hpp>

namespace seam {

/// GPU memory that the CPU writes directly, with no kernel module and no root.
///
/// `map(overwrite)` gives the GPU's memory itself: write it in order and do not read it, on the
/// thread that ends the guard, or call `store_fence` on the one that wrote. The other maps give
/// cached memory. `buffer::map_direct` gives the GPU's memory for any access.
class cuda_gdr : public stream_policy<cuda_gdr, detail::gdr_driver, gdr_options> {
 public:
  using stream_policy::stream_policy;

  /// Whether the memory is treated as coherent.
  [[nodiscard]] bool coherent() const noexcept { return driver().heap().coherent; }
  /// The unit of flushing and invalidating; 1 when coherent.
  [[nodiscard]] std::size_t atom_size() const noexcept { return driver().heap().atom; }
  /// How much GPU memory the CPU can map, for all processes together.
  [[nodiscard]] std::size_t heap_size() const noexcept { return driver().heap().bytes; }
  /// The switch-over sizes in use.
  [[nodiscard]] gdr_limits limits() const noexcept { return driver().limits(); }

  /// The raw view of a buffer's memory.
  /// @throws std::invalid_argument if the buffer is empty or wraps a device pointer.
  template <class T>
  [[nodiscard]] static gdr_mapping mapping_of(const buffer<T, cuda_gdr>& data) {
    const auto* const target = detail::internals::of(data).target;
    return view(target != nullptr ? target->memory.block : nullptr);
  }

  /// The raw view of the GPU memory behind a container's element or a kernel's pointer.
  /// @throws std::invalid_argument if this policy did not allocate it.
  [[nodiscard]] gdr_mapping mapping_of(const void* address) const {
    std::shared_ptr<const detail::gdr_block> found;
    detail::internals::of(*this).index.visit_owner(address, [&](auto& owner, std::size_t offset) {
      if (owner.live && offset < owner.bytes) found = owner.memory.block;
    });
    return view(std::move(found));
  }

 private:
  static gdr_mapping view(std::shared_ptr<const detail::gdr_block> block) {
    if (block) return gdr_mapping{std::move(block)};
    throw std::invalid_argument{
        "there is no mapped memory here; name a non-empty allocation that this policy made"};
  }
};

static_assert(pointer_backend<cuda_gdr> && splittable_backend<cuda_gdr> &&
              adopting_backend<cuda_gdr>);

}  // namespace seam
