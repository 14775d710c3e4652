#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <seam/scratchpad/detail/job_handle.hpp>
#include <seam/shape/tile_shape.hpp>

namespace seam {

/// A hold on a tile in a scratchpad's slot, which keeps it from being evicted. It is a
/// `tile_shape`, so it knows its index, origin, extents and interior.
///
/// End it with the pad's `push` or `drop`. Letting it die is a drop too, but if it was edited the
/// error handler is told of a lost write, except during unwinding. It may outlive its pad.
template <class T, std::size_t Rank, backend B>
class tile : public tile_shape<Rank> {
 public:
  using value_type = std::remove_const_t<T>;  ///< The element.
  using backend_type = B;                     ///< The policy.

  /// Holds nothing.
  tile() = default;

  /// Whether it holds a slot.
  [[nodiscard]] bool valid() const noexcept { return hold_.valid(); }

  /// Gives the tile to the host, halo included, once its loans and write-backs are over. Any access
  /// but `read_only` counts as an edit.
  /// @throws std::invalid_argument if the tile is empty; what `buffer::map` throws.
  template <access_tag A>
  [[nodiscard]] mapped_span<detail::accessed_t<value_type, A>> map(
      A access, source_site where = source_site::here()) {
    return hold_.map(access, this->size(), where);
  }

  /// A const tile can only be read.
  [[nodiscard]] mapped_span<const value_type> map(read_only_t access,
                                                  source_site where = source_site::here()) const {
    return hold_.map(access, this->size(), where);
  }

 private:
  friend detail::internals;
  using handle = detail::job_handle<T, Rank, B>;

  tile(const tile_shape<Rank>& shape, handle&& hold) noexcept
      : tile_shape<Rank>{shape}, hold_{std::move(hold)} {}

  [[nodiscard]] handle& internal() noexcept { return hold_; }
  [[nodiscard]] const handle& internal() const noexcept { return hold_; }

  handle hold_;
};

/// Gives a tile to the device, halo included. Its slot is reused only after the loan's work. Any
/// access but `read_only` counts as an edit.
/// @throws std::invalid_argument if the tile is empty; what lending a buffer throws.
template <class T, std::size_t Rank, backend B, access_tag A>
[[nodiscard]] auto lend(tile<T, Rank, B>& held, A access, source_site where = source_site::here()) {
  return detail::internals::of(held).lend(access, held.size(), where);
}

/// A const tile can only be read.
template <class T, std::size_t Rank, backend B>
[[nodiscard]] auto lend(const tile<T, Rank, B>& held, read_only_t access,
                        source_site where = source_site::here()) {
  return detail::internals::of(held).lend(access, held.size(), where);
}

}  // namespace seam
