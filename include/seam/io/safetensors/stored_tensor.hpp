#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <seam/io/file_array.hpp>
#include <seam/io/safetensors/detail/safetensors_header.hpp>
#include <seam/io/safetensors/detail/sliced_side.hpp>
#include <seam/io/safetensors/tensor_type.hpp>
#include <seam/transfer/converted_view.hpp>
#include <seam/transfer/detail/operands.hpp>

namespace seam {

/// A tensor of a `checkpoint`, or a part of one. It is a source of copies whose elements are its
/// bytes, in row-major order, and nothing is read until such a copy. It is a handle that keeps its
/// file open, and any thread may use it.
class stored_tensor {
 public:
  using element_type = const std::byte;  ///< `as` gives it another.

  /// Another handle to the same tensor. A move copies too, so that no handle is ever empty.
  stored_tensor(const stored_tensor&) = default;
  /// Becomes another handle to the same tensor.
  stored_tensor& operator=(const stored_tensor&) = default;

  /// Its name in the checkpoint. A part has that of its tensor.
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  /// The type of its elements.
  [[nodiscard]] tensor_type type() const noexcept { return type_; }
  /// Its extents. A scalar has none.
  [[nodiscard]] const std::vector<std::size_t>& shape() const noexcept { return shape_; }
  /// The number of bytes.
  [[nodiscard]] std::size_t size() const noexcept { return bytes_; }

  /// The part with `count` indices along `axis`, which are `step` apart and begin with `first`.
  /// @throws std::out_of_range; std::invalid_argument if `step` is 0.
  [[nodiscard]] stored_tensor slice(size_arg axis, size_arg first, size_arg count,
                                    size_arg step = 1) const {
    if (step == 0) throw std::invalid_argument{"the step of a slice must be at least 1"};
    const bool inside =
        axis < shape_.size() &&
        (count == 0 ? first <= shape_[axis]
                    : first < shape_[axis] && count - 1 <= (shape_[axis] - 1 - first) / step);
    if (!inside) {
      throw std::out_of_range{description() + ", so it has no " + std::to_string(count) +
                              " indices from " + std::to_string(first) + " in steps of " +
                              std::to_string(step) + " along axis " + std::to_string(axis)};
    }
    stored_tensor part = *this;
    part.shape_[axis] = count;
    part.bytes_ = *detail::tensor_bytes(type_, part.shape_);
    if (part.bytes_ != 0) part.offset_ += first * strides_[axis];
    if (count > 1) part.strides_[axis] *= step;
    if (part.bytes_ != bytes_) part.become_part();
    return part;
  }

  /// The part at one index along `axis`, which then lacks that axis.
  /// @throws std::out_of_range
  [[nodiscard]] stored_tensor select(size_arg axis, size_arg index) const {
    stored_tensor part = slice(axis, index, 1);
    const auto at = static_cast<std::ptrdiff_t>(std::size_t{axis});
    part.shape_.erase(part.shape_.begin() + at);
    part.strides_.erase(part.strides_.begin() + at);
    return part;
  }

  /// The same as a source of copies or tiles whose elements are `T`. Where C++ has no type of its
  /// own, say what `T` holds, as in `as<__half>(tensor_type::f16)`. `converted` changes the type.
  /// @throws std::invalid_argument if the tensor is of another type, or `T` has another size.
  template <class T>
  [[nodiscard]] converted_view<const T> as(tensor_type expected) const {
    if (expected != type_ || sizeof(T) != element_bytes(type_)) {
      throw std::invalid_argument{description() + ", but was asked for as " +
                                  std::string{type_name(expected)} + " in elements of " +
                                  std::to_string(sizeof(T)) + " bytes; ask for its own type"};
    }
    return detail::internals::make<converted_view<const T>>(
        side_, bytes_ / sizeof(T), side_.transforms ? 0 : sizeof(T), detail::known_extents{});
  }

  /// The same for `bool`, an integer, `float`, `double` or `std::complex<float>`.
  template <detail::has_tensor_type T>
  [[nodiscard]] converted_view<const T> as() const {
    return as<T>(detail::own_tensor_type<T>);
  }

  /// Its bytes in their file, as `backed_by` takes them.
  /// @throws std::invalid_argument if it is a part with gaps.
  [[nodiscard]] file_array<const std::byte> file() const {
    if (!side_.transforms) return data_.slice(offset_, bytes_);
    throw std::invalid_argument{"this part of " + detail::in_quotes(name_) +
                                " has gaps in its file; copy it instead"};
  }

  /// @cond INTERNAL
  static constexpr bool is_derived_end = true;

  /// Whether both are whole tensors, and `next` follows this one in its file.
  [[nodiscard]] bool adjoins(const stored_tensor& next) const noexcept {
    return is_whole_ && next.is_whole_ && offset_ + bytes_ == next.offset_ &&
           &data_.path() == &next.data_.path();
  }

  /// That many bytes of the file, from this tensor's first.
  [[nodiscard]] file_array<const std::byte> file_from_here(std::size_t bytes) const {
    return data_.slice(offset_, bytes);
  }
  /// @endcond

 private:
  friend detail::internals;

  stored_tensor(const file_array<const std::byte>& data, const detail::header_entry& entry)
      : name_{entry.name},
        type_{entry.type},
        shape_{entry.shape},
        strides_(shape_.size()),
        data_{data},
        offset_{entry.offset},
        bytes_{entry.bytes},
        side_{detail::lasting_end_of(data.slice(offset_, bytes_)).side} {
    for (std::size_t d = shape_.size(), stride = element_bytes(type_); d-- > 0;
         stride *= shape_[d]) {
      strides_[d] = stride;
    }
  }

  void become_part() {
    is_whole_ = false;
    std::size_t reach = bytes_ == 0 ? 0 : element_bytes(type_);
    for (std::size_t d = 0; d < shape_.size() && bytes_ != 0; ++d) {
      reach += (shape_[d] - 1) * strides_[d];
    }
    const file_array<const std::byte> span = data_.slice(offset_, reach);
    side_ = reach == bytes_ ? detail::lasting_end_of(span).side
                            : detail::sliced_side::of(span, element_bytes(type_), shape_, strides_);
    side_.pages = nullptr;  // The mapped route would bring in the bytes around the part too.
  }

  [[nodiscard]] std::string description() const {
    return detail::in_quotes(name_) + " is " + detail::describe_tensor(type_, shape_);
  }

  [[nodiscard]] detail::host_part internal() const noexcept { return {side_, {bytes_, 1}}; }

  std::string name_;
  tensor_type type_;
  std::vector<std::size_t> shape_;
  std::vector<std::size_t> strides_;  // In bytes.
  file_array<const std::byte> data_;  // Of all the file's tensors.
  std::size_t offset_;                // In `data_`.
  std::size_t bytes_;
  bool is_whole_ = true;
  detail::host_side side_;
};

}  // namespace seam
