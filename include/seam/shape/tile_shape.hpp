#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include <seam/shape/cell_range.hpp>
#include <seam/shape/coordinates.hpp>
#include <seam/shape/size.hpp>
#include <seam/shape/strided_view.hpp>

namespace seam {

template <std::size_t Rank>
class tiling;

/// Where one tile lies in its array, and how it lies in a slot: row-major, the halo all round the
/// interior, and dense unless the tiling pads its rows.
template <std::size_t Rank>
class tile_shape {
 public:
  /// An empty tile.
  constexpr tile_shape() noexcept = default;

  /// The tile's number, in row-major order.
  [[nodiscard]] constexpr std::size_t index() const noexcept { return index_; }
  /// The position in the array of the interior's first element.
  [[nodiscard]] constexpr coordinates<Rank> origin() const noexcept { return origin_; }
  /// The size without the halo. It is smaller at a ragged edge.
  [[nodiscard]] constexpr coordinates<Rank> interior() const noexcept { return interior_; }
  /// The halo's width on each side, which is also where the interior starts in the slot.
  [[nodiscard]] constexpr coordinates<Rank> halo() const noexcept { return halo_; }
  /// The elements from one row of the slot to the next.
  [[nodiscard]] constexpr std::size_t pitch() const noexcept { return pitch_; }

  /// The size with the halo.
  [[nodiscard]] constexpr coordinates<Rank> extents() const noexcept {
    coordinates<Rank> result;
    for (std::size_t d = 0; d < Rank; ++d) result[d] = interior_[d] + 2 * halo_[d];
    return result;
  }

  /// The cells that lie in the array. The rest of the halo was filled by the boundary's rule.
  [[nodiscard]] constexpr cell_range<Rank> inside() const noexcept {
    cell_range<Rank> cells;
    for (std::size_t d = 0; d < Rank; ++d) {
      cells.begin[d] = halo_[d] - std::min(halo_[d], origin_[d]);
      cells.end[d] = halo_[d] + std::min(interior_[d] + halo_[d], array_[d] - origin_[d]);
    }
    return cells;
  }

  /// The elements that the tile takes in a slot, with halo and padding.
  [[nodiscard]] constexpr std::size_t size() const noexcept {
    std::size_t result = pitch_;
    for (std::size_t d = 0; d + 1 < Rank; ++d) result *= interior_[d] + 2 * halo_[d];
    return result;
  }

  /// The tile with its halo, over a mapping or a loan of its slot.
  /// @throws std::out_of_range if `slot` is shorter than `size()`.
  template <class Slot>
  [[nodiscard]] constexpr auto view(Slot& slot) const {
    using element = std::remove_pointer_t<decltype(slot.data())>;
    if (slot.size() < size()) detail::throw_out_of_range(0, size(), slot.size());
    return strided_view<element, Rank>{slot.data(), extents(), pitch_ * sizeof(element)};
  }

  /// The tile without its halo, over a mapping or a loan of its slot.
  /// @throws std::out_of_range if `slot` is shorter than `size()`.
  template <class Slot>
  [[nodiscard]] auto interior_view(Slot& slot) const {
    return view(slot).subview(halo_, interior_);
  }

 private:
  friend tiling<Rank>;

  std::size_t index_ = 0;
  coordinates<Rank> origin_;
  coordinates<Rank> interior_;
  coordinates<Rank> halo_;
  coordinates<Rank> array_;
  std::size_t pitch_ = 0;
};

static_assert(std::is_trivially_copyable_v<tile_shape<2>>);

}  // namespace seam
