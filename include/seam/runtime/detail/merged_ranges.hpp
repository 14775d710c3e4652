#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>

#include <seam/memory/detail/claim.hpp>
#include <seam/memory/driver.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// Ranges of one block, each with its access. Those that overlap become one, so that they can all
/// be lent at once.
class merged_ranges {
 public:
  /// Blocks count as one range, from the lowest to the highest.
  void add(handover change) {
    change.blocks = nullptr;
    auto last = first_overlap(change);
    for (; last != ranges_.end() && last->first < end_of(change); ++last) {
      const handover& other = last->second;
      const std::size_t end = std::max(end_of(change), end_of(other));
      change.offset = std::min(change.offset, other.offset);
      change.bytes = end - change.offset;
      if (other.mode != access_mode::read_only) change.mode = access_mode::read_write;
    }
    // Inserted first, so that a failure to allocate loses no range.
    const auto merged = ranges_.insert_or_assign(change.offset, change).first;
    ranges_.erase(std::next(merged), last);
  }

  /// Whether one of them overlaps `change`, and either is written.
  [[nodiscard]] bool races_with(const handover& change) const {
    for (auto at = first_overlap(change); at != ranges_.end() && at->first < end_of(change); ++at) {
      if (claim{change}.races_with(claim{at->second})) return true;
    }
    return false;
  }

  [[nodiscard]] auto begin() const noexcept { return ranges_.begin(); }
  [[nodiscard]] auto end() const noexcept { return ranges_.end(); }

 private:
  using by_offset = std::map<std::size_t, handover>;

  static std::size_t end_of(const handover& range) noexcept { return range.offset + range.bytes; }

  [[nodiscard]] by_offset::const_iterator first_overlap(const handover& change) const {
    const auto next = ranges_.upper_bound(change.offset);
    const bool inside = next != ranges_.begin() && end_of(std::prev(next)->second) > change.offset;
    return inside ? std::prev(next) : next;
  }

  by_offset ranges_;
};

}  // namespace seam::detail
