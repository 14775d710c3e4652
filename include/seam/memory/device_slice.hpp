#pragma once

#include <cstddef>
#include <type_traits>

#include <seam/memory/basic_policy.hpp>
#include <seam/shape/box.hpp>
#include <seam/shape/detail/box_shape.hpp>
#include <seam/shape/size.hpp>

namespace seam {

namespace detail {

/// A range of bytes of a block. An empty one has no block.
template <driver D>
struct region {
  block<D>* target = nullptr;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  bool lent = false;             // Part of a loan, whose claim covers it.
  bool already_claimed = false;  // By an asynchronous copy, and all earlier work on it is over.
  const block_list* blocks = nullptr;   // If not null, only these are meant: see `byte_set`.
  const byte_set* only_lent = nullptr;  // If its loan is of some blocks only: those.

  template <class T>
  [[nodiscard]] region part(std::size_t first, std::size_t count) const {
    check_range(first, count, bytes / sizeof(T));
    if (count == 0) return {};
    return {target,   offset + first * sizeof(T), count * sizeof(T), lent, already_claimed, nullptr,
            only_lent};
  }

  [[nodiscard]] handover change(access_mode mode, source_site where) const noexcept {
    return {.offset = offset, .bytes = bytes, .mode = mode, .where = where, .blocks = blocks};
  }

  [[nodiscard]] byte_set bytes_used() const noexcept { return {offset, offset + bytes, blocks}; }
};

/// The elements of a region that one side of a copy uses.
template <driver D>
struct device_part {
  region<D> range;
  box_shape shape;

  /// What a copy claims: a list's blocks, or else all from the first element to the last.
  [[nodiscard]] region<D> span() const {
    region<D> claimed = range.template part<std::byte>(shape.begin(), shape.end() - shape.begin());
    claimed.blocks = shape.blocks();
    return claimed;
  }

  /// The same while the caller holds a claim that covers it, as a loan would.
  [[nodiscard]] device_part under_claim() const noexcept {
    device_part covered = *this;
    covered.range.lent = true;
    return covered;
  }
};

}  // namespace detail

/// Names a `box` of a buffer or of a loan, for `copy`, `copy_async` and `fill`. It owns and holds
/// nothing, and must not outlive what it was taken from.
template <class T, backend B>
class box_slice {
 public:
  using element_type = T;  ///< `const` if the part may only be read.
  using backend_type = B;  ///< The policy.

  /// The number of elements in the box.
  [[nodiscard]] std::size_t size() const noexcept { return part_.shape.size(); }

 private:
  friend detail::internals;
  using part = detail::device_part<detail::driver_of<B>>;

  template <std::size_t Rank>
  box_slice(const detail::region<detail::driver_of<B>>& array, const box<Rank>& shape)
      : part_{array, detail::box_shape::of(shape, array.bytes / sizeof(T), sizeof(T))} {}

  [[nodiscard]] const part& internal() const noexcept { return part_; }

  part part_;
};

/// Names a part of a buffer or of a loan, for `copy` and `fill`. It owns and holds nothing, and
/// must not outlive what it was taken from.
template <class T, backend B>
class device_slice {
 public:
  using element_type = T;  ///< `const` if the part may only be read.
  using backend_type = B;  ///< The policy.

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return region_.bytes / sizeof(T); }

  /// A part of this part.
  /// @throws std::out_of_range
  [[nodiscard]] device_slice slice(size_arg offset, size_arg count) const {
    return device_slice{region_.template part<T>(offset, count)};
  }

  /// A box of the array that this part holds.
  /// @throws std::invalid_argument if that array has another size; std::out_of_range
  template <std::size_t Rank>
  [[nodiscard]] box_slice<T, B> slice(const box<Rank>& shape) const {
    return detail::internals::make<box_slice<T, B>>(region_, shape);
  }

 private:
  friend detail::internals;
  using region = detail::region<detail::driver_of<B>>;

  explicit device_slice(const region& part) noexcept : region_{part} {}
  [[nodiscard]] region internal() const noexcept { return region_; }

  region region_;
};

}  // namespace seam
