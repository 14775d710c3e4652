#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <seam/io/array_box.hpp>
#include <seam/io/safetensors/checkpoint.hpp>
#include <seam/transfer/copy_batch.hpp>

namespace seam {

/// Reads tensors of a checkpoint into memory that exists, as one batch. It collects every mismatch
/// of names, types and shapes, and reports them together before anything is written.
class tensor_loader {
 public:
  /// Nothing to load yet.
  explicit tensor_loader(const checkpoint& from) noexcept : from_{from} {}

  /// Adds a copy of the tensor `name` to `target`, which is any end of a copy, and is to hold that
  /// type and shape. It is kept as `copy_batch::add` keeps it.
  /// @throws std::invalid_argument if `target` has another number of bytes than those need.
  template <copy_end To>
  void add(const std::string& name, tensor_type type, const std::vector<std::size_t>& shape,
           To&& target, source_site where = source_site::here()) {
    if (const stored_tensor* const found = from_.find(name)) {
      return add(*found, type, shape, std::forward<To>(target), where);
    }
    mismatches_.push_back(detail::in_quotes(name) + " is not in the checkpoint");
  }

  /// The same for a part of a tensor.
  template <copy_end To>
  void add(const stored_tensor& part, tensor_type type, const std::vector<std::size_t>& shape,
           To&& target, source_site where = source_site::here()) {
    using element = std::remove_const_t<detail::operand_element_t<To>>;
    const std::size_t count = std::size(target);
    detail::check_tensor_bytes(part.name(), type, shape, count * sizeof(element));
    if (part.type() != type || part.shape() != shape) {
      mismatches_.push_back(detail::in_quotes(part.name()) + " is " +
                            detail::describe_tensor(part.type(), part.shape()) +
                            ", but its target is " + detail::describe_tensor(type, shape));
      return;
    }
    const detail::host_part source{detail::internals::of(part).side, {count, sizeof(element)}};
    batch_.add(detail::internals::make<array_box<const element>>(source), std::forward<To>(target),
               where);
  }

  /// Either of those, for a target of `bool`, integers, `float`, `double` or
  /// `std::complex<float>`, whose type need not be given.
  template <class Tensor, copy_end To>
    requires detail::has_tensor_type<detail::operand_element_t<To>>
  void add(const Tensor& name_or_part, const std::vector<std::size_t>& shape, To&& target,
           source_site where = source_site::here()) {
    add(name_or_part, detail::own_tensor_type<detail::operand_element_t<To>>, shape,
        std::forward<To>(target), where);
  }

  /// A sentence for each target that does not fit.
  [[nodiscard]] const std::vector<std::string>& mismatches() const noexcept { return mismatches_; }

  /// All the copies, for `copy` or `copy_async`.
  /// @throws std::invalid_argument, with all the mismatches, if there are any.
  [[nodiscard]] const copy_batch& batch() const {
    if (mismatches_.empty()) return batch_;
    std::string message = "nothing was loaded from '" + from_.path() + "', because:";
    for (const std::string& each : mismatches_) message += "\n  " + each;
    throw std::invalid_argument{message};
  }

 private:
  checkpoint from_;
  copy_batch batch_;
  std::vector<std::string> mismatches_;
};

}  // namespace seam
