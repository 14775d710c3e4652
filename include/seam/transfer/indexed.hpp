#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include <seam/memory/detail/block_loan.hpp>
#include <seam/memory/lend.hpp>
#include <seam/shape/detail/block_list.hpp>
#include <seam/transfer/detail/engine_transfer.hpp>
#include <seam/transfer/detail/operands.hpp>

namespace seam {

/// Some blocks of an array, in a given order: see `indexed`. It has its own copy of the indices,
/// and may be used any number of times. It must not outlive the array.
template <class T, class End, class Lender>
class indexed_view {
 public:
  using element_type = T;  ///< `const` if the array may only be read.
  /// @cond INTERNAL
  static constexpr bool is_derived_end = true;
  static constexpr bool is_on_device = !std::is_same_v<End, detail::host_part>;
  /// @endcond

  /// A move copies too, so that no view is ever left without its array.
  indexed_view(const indexed_view&) = default;
  /// Becomes another view of the same blocks.
  indexed_view& operator=(const indexed_view&) = default;

  /// The number of elements in the blocks.
  [[nodiscard]] std::size_t size() const noexcept { return end_.shape.size(); }

 private:
  friend detail::internals;

  explicit indexed_view(End&& end) noexcept : end_{std::move(end)} {}
  [[nodiscard]] const End& internal() const noexcept { return end_; }

  End end_;
};

namespace detail {

template <class R>
inline constexpr bool is_indexed_view = false;
template <class T, class End, class Lender>
inline constexpr bool is_indexed_view<indexed_view<T, End, Lender>> = true;

/// An end whose elements can be counted off into blocks: any but a box and another `indexed`.
template <class R>
concept indexable = copy_operand<R> && !is_box_slice<std::remove_cvref_t<R>> && !box_of_source<R> &&
                    !is_indexed_view<std::remove_cvref_t<R>>;

template <class R>
concept index_range = host_range<R> && integer<range_element_t<R>> &&
                      sizeof(range_element_t<R>) <= sizeof(std::uint64_t);

/// The policy that can lend the array, or `void`.
template <class R>
auto lender_of() {
  if constexpr (lendable<R>) {
    return std::type_identity<std::remove_cvref_t<decltype(policy_of(std::declval<R&>()))>>{};
  } else {
    return std::type_identity<void>{};
  }
}

/// All of an array as an end whose offsets are those of its elements without gaps.
template <indexable R>
auto whole_end_of(R&& array) {
  if constexpr (is_strided_view<std::remove_cvref_t<R>>) {
    return host_part{dense_side_of_view(array), {array.size(), sizeof(operand_element_t<R>)}};
  } else {
    return lasting_end_of(std::forward<R>(array));
  }
}

}  // namespace detail

/// The blocks of `array` that `indices` name, in that order, as an end of a copy or for `lend`.
/// Index `i` names the elements from `i * length` up to `(i + 1) * length`. An index may come twice
/// in a source, but not in a target.
///
/// `indices` is free again on return. The view refers to a named array. A temporary host range is
/// moved into it, and a file gets another handle there.
///
/// `array` is a host range, a `strided_view`, a buffer, a loan, a slice of either, a file, a
/// `box_source` or a `converted` end, and its elements are counted in row-major order. `indices` is
/// a host range of any integer type. The view takes at most 40 bytes an index, however large the
/// array is, and using it again saves checking them.
///
/// The other end of a copy is any with as many elements, and its blocks may have another length.
/// Two ends may be blocks of one array if they share none. Through `converted`, or a view with
/// gaps, every block counts as all of the array.
/// @throws std::out_of_range, with its position, if an index is negative or names no whole block.
/// @throws std::invalid_argument if `length` is 0, or on overflow.
template <detail::indexable Array, detail::index_range Indices>
[[nodiscard]] auto indexed(Array&& array, Indices&& indices, size_arg length = 1) {
  using T = detail::operand_element_t<Array>;
  using owner = std::remove_reference_t<Array>;
  static_assert(std::is_lvalue_reference_v<Array> || !detail::device_range<Array> ||
                    std::is_copy_constructible_v<owner>,
                "seam: the blocks would outlive this temporary buffer or loan; give it a name");
  if (length == 0) throw std::invalid_argument{"seam::indexed needs a length of at least 1"};
  const std::size_t block_bytes = detail::checked_product(length, sizeof(T));
  const std::span<const detail::range_element_t<Indices>> list = detail::as_span(indices);
  (void)detail::checked_product(list.size(), block_bytes);
  const std::size_t blocks = std::size(array) / length;
  const detail::box_shape shape =
      list.empty()
          ? detail::box_shape{0, sizeof(T)}
          : detail::box_shape{std::make_shared<detail::block_list>(list, block_bytes, blocks),
                              sizeof(T)};
  auto end = detail::whole_end_of(std::forward<Array>(array));
  end.shape = shape;
  using lender = std::conditional_t<std::is_lvalue_reference_v<Array>,
                                    typename decltype(detail::lender_of<owner>())::type, void>;
  return detail::internals::make<indexed_view<T, decltype(end), lender>>(std::move(end));
}

/// Gives some blocks of a buffer or of a container to the device. The result's `data()` and
/// `size()` are the whole array's, but kernels and copies through it may use only those blocks.
/// Where the policy is splittable, the other blocks stay free for copies, maps and loans. With no
/// indices the result is empty.
///
/// A copy or a fill through the loan that leaves its blocks throws `coherence_error`, but nothing
/// checks a kernel's addresses. A container's blocks change sides one run at a time, so prefer a
/// buffer for many blocks. Each launch of a graph lends all from the lowest block to the highest.
/// @throws coherence_error if a guard that conflicts with `access` holds one of the blocks.
/// @throws std::invalid_argument, error
template <class T, class End, class Lender, access_tag A>
[[nodiscard]] auto lend(const indexed_view<T, End, Lender>& blocks, A /*access*/,
                        source_site where = source_site::here()) {
  static_assert(backend<Lender>,
                "seam: only blocks of a named buffer, or of a container on seam::allocator, can be "
                "lent");
  if constexpr (backend<Lender>) {
    using D = detail::driver_of<Lender>;
    if (blocks.size() == 0) return device_span<detail::accessed_t<T, A>, Lender>{};
    const End& end = detail::internals::of(blocks);
    const detail::device_part<D> part{detail::region_of<D>(end), end.shape};
    detail::prepare_for_blocks(part.range);
    return detail::lend_blocks<T, Lender, A>(part, where);
  }
}

}  // namespace seam
