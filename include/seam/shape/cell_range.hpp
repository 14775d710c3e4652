#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <seam/shape/size.hpp>

#include <seam/platform/anywhere.inc>

namespace seam {

/// Some cells of a tile, counted from the first of its halo. A CUDA or HIP kernel takes it by
/// value, and an OpenCL kernel as `struct { ulong begin[Rank], end[Rank]; }`.
template <std::size_t Rank>
struct cell_range {
  std::uint64_t begin[Rank]{};  ///< The first position on each axis.
  std::uint64_t end[Rank]{};    ///< Past the last one.

  /// Whether it has the cell at one index per dimension. It has none at a negative index.
  template <detail::integer... I>
    requires(sizeof...(I) == Rank)
  [[nodiscard]] SEAM_DETAIL_ANYWHERE constexpr bool contains(I... indices) const noexcept {
    const std::uint64_t at[]{static_cast<std::uint64_t>(indices)...};
    for (std::size_t d = 0; d < Rank; ++d) {
      if (at[d] < begin[d] || at[d] >= end[d]) return false;
    }
    return true;
  }
};

static_assert(std::is_trivially_copyable_v<cell_range<3>> && sizeof(cell_range<3>) == 48);

}  // namespace seam

#undef SEAM_DETAIL_ANYWHERE
