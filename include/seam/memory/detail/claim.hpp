#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>

#include <seam/memory/detail/timeline.hpp>
#include <seam/memory/driver.hpp>
#include <seam/memory/error.hpp>
#include <seam/shape/detail/byte_set.hpp>

namespace seam::detail {

inline std::string to_string(const source_site& site) {
  return site.line == 0 ? "an unknown place" : site.file + (':' + std::to_string(site.line));
}

/// The user's call that a claim was made for.
enum class claim_kind : unsigned char {
  map,
  loan,
  copy,       ///< Between two device ranges.
  host_copy,  ///< To or from a host range.
  fill,
  pull,
  push,
  source,      ///< A scratchpad reads or writes the buffer that its tiles come from.
  outer_loan,  ///< A graph's launch takes a loan that was held when its capture began.
};

inline byte_set set_of(const handover& change) noexcept {
  return {change.offset, change.offset + change.bytes, change.blocks};
}

/// Calls `visit(const handover&)` for each stretch of `change` that has no gap.
template <std::invocable<const handover&> Visit>
void for_each_run(const handover& change, Visit visit) {
  if (change.blocks == nullptr) return visit(change);
  handover run = change;
  run.blocks = nullptr;
  set_of(change).all_runs([&](std::uint64_t first, std::uint64_t last) {
    run.offset = static_cast<std::size_t>(first);
    run.bytes = static_cast<std::size_t>(last - first);
    return visit(run), true;
  });
}

using claim_id = std::uint64_t;

/// A range that is held now, or that the work of an ended loan may still be using.
struct claim {
  handover change;
  side holder = side::host;
  claim_kind kind = claim_kind::map;
  bool returning = false;  // The last loan of a container is taking the whole allocation back.
  ticket work = 0;         // 0 while it is held.
  std::uint64_t last_capture = 0;  // For a loan: the last `seam::capture` that began before it.

  [[nodiscard]] std::size_t begin() const noexcept { return change.offset; }
  [[nodiscard]] std::size_t end() const noexcept { return change.offset + change.bytes; }
  [[nodiscard]] bool writes() const noexcept { return change.mode != access_mode::read_only; }

  [[nodiscard]] bool races_with(const claim& other) const noexcept {
    return change.offset < other.end() && other.change.offset < end() &&
           (writes() || other.writes()) && shares_blocks_with(other);
  }

  /// For two claims whose ranges overlap.
  [[nodiscard]] bool shares_blocks_with(const claim& other) const noexcept {
    return (change.blocks == nullptr && other.change.blocks == nullptr) ||
           set_of(change).meets(set_of(other.change));
  }

  /// Without `splittable`, the two sides conflict whatever their ranges.
  [[nodiscard]] bool conflicts_with(const claim& other, bool splittable) const noexcept {
    return races_with(other) || (!splittable && other.holder != holder);
  }

  /// Whether this may be held beside `other` although they conflict. A graph takes over every loan
  /// that was held during its capture, even one that it does not use, so that must not keep the
  /// user from lending the range. The queue orders the two.
  [[nodiscard]] bool passes(const claim& other) const noexcept {
    return kind == claim_kind::outer_loan &&
           (other.kind == claim_kind::loan || other.kind == claim_kind::outer_loan);
  }

  /// Whether `other` is the library's own and soon over, so that a conflict with it is no mistake.
  /// The rows of two tiles interleave, and so do their claims on a source.
  [[nodiscard]] bool waits_for(const claim& other) const noexcept {
    return other.returning || (kind == claim_kind::source && other.kind == kind);
  }
};

inline std::string to_string(const claim& entry) {
  constexpr const char* calls[] = {"a map",  "a loan", "a copy",        "a copy",        "a fill",
                                   "a pull", "a push", "a tile's copy", "a graph's loan"};
  const source_site& where = entry.change.where;
  return calls[static_cast<std::size_t>(entry.kind)] +
         std::string{entry.writes() ? " for writing" : " for reading"} +
         (entry.change.blocks != nullptr ? " blocks of bytes [" : " bytes [") +
         std::to_string(entry.change.offset) + ", " + std::to_string(entry.end()) + ")" +
         (where.line != 0 ? " at " + to_string(where) : "");
}

[[noreturn]] inline void throw_conflict(const claim& wanted, const claim& holder) {
  std::string text = to_string(wanted) + " conflicts with " + to_string(holder);
  if (!wanted.races_with(holder)) {
    text += ", because this policy cannot give one allocation to host and device at once";
  }
  text += "; end that one first";
  if (holder.kind == claim_kind::loan) {
    if (wanted.kind == claim_kind::copy || wanted.kind == claim_kind::host_copy)
      text += ", or copy through the loan";
    if (wanted.kind == claim_kind::fill) text += ", or fill through the loan";
  }
  throw coherence_error{text};
}

}  // namespace seam::detail
