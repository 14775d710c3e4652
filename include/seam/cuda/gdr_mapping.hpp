#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include <seam/cuda/detail/gdr_block.hpp>
#include <seam/shape/size.hpp>

namespace seam {

class cuda_gdr;

/// The raw view of one `cuda_gdr` allocation, for code that keeps its own order with the GPU:
/// nothing here takes a guard or waits for a kernel. It keeps the memory alive.
class gdr_mapping {
 public:
  /// The CPU's address. The memory is write-combined: read it with `streaming_load`.
  [[nodiscard]] std::byte* host() const noexcept { return block_->host(); }
  /// The kernels' address.
  [[nodiscard]] std::byte* device() const noexcept { return block_->device(); }
  /// The size in bytes.
  [[nodiscard]] std::size_t size() const noexcept { return block_->size(); }
  /// Whether the memory is treated as coherent.
  [[nodiscard]] bool coherent() const noexcept { return block_->heap().coherent; }
  /// The unit to which `flush` and `invalidate` widen a range; 1 when coherent. No two allocations
  /// share an atom.
  [[nodiscard]] std::size_t atom_size() const noexcept { return block_->heap().atom; }

  /// Shows this thread's writes to a range to the kernels launched afterwards. Coherent memory
  /// needs it too.
  /// @throws std::out_of_range, error
  void flush(size_arg offset, size_arg bytes) const {
    detail::check_range(offset, bytes, size());
    block_->flush(offset, bytes);
  }

  /// Shows the CPU what finished kernels wrote to a range. Writes to its atoms that were not
  /// flushed are lost.
  /// @throws std::out_of_range, error
  void invalidate(size_arg offset, size_arg bytes) const {
    detail::check_range(offset, bytes, size());
    block_->invalidate(offset, bytes);
  }

  /// Waits until this thread's flushed writes have arrived, which takes one trip across the bus.
  /// A later launch does not need it.
  void await_arrival() const noexcept { block_->await_stores(); }

 private:
  friend cuda_gdr;

  explicit gdr_mapping(std::shared_ptr<const detail::gdr_block> block) noexcept
      : block_{std::move(block)} {}

  std::shared_ptr<const detail::gdr_block> block_;
};

}  // namespace seam
