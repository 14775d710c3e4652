#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include <seam/adaptor/spilling_options.hpp>
#include <seam/io/file_array.hpp>

#include "tensor.hpp"

// Buffers of `seam::spilling`, for `seam.torch.offload`. Release the GIL for all of this.
namespace seam::python {

/// Some bytes, which are on the device while they are lent.
class weight {
 public:
  virtual ~weight() = default;

  /// The bytes, for work on `stream`. The loan ends with the last user of the result.
  /// @throws out_of_memory if the budget has no room beside the other loans.
  [[nodiscard]] virtual tensor lend(bool writes, std::optional<std::uintptr_t> stream) = 0;

  virtual void read(std::span<std::byte> into) const = 0;
};

/// Weights that share a budget on one device.
class weight_store {
 public:
  static std::unique_ptr<weight_store> open(DLDevice device, std::size_t budget,
                                            std::optional<std::uintptr_t> stream);

  virtual ~weight_store() = default;

  /// A weight with a copy of those bytes.
  [[nodiscard]] virtual std::unique_ptr<weight> add(std::span<const std::byte> bytes) const = 0;
  /// A weight that is read from the file whenever it comes in.
  [[nodiscard]] virtual std::unique_ptr<weight> add(file_array<const std::byte> file) const = 0;

  [[nodiscard]] virtual DLDevice device() const noexcept = 0;
  [[nodiscard]] virtual spilling_stats stats() const = 0;
};

}  // namespace seam::python
