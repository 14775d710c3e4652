#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>

#include <seam/shape/detail/block_list.hpp>

namespace seam::detail {

/// The bytes [begin, end), or only some blocks of them. It does not own the list.
struct byte_set {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  const block_list* blocks = nullptr;  ///< Its lowest block starts at `begin`.

  /// Whether the two have a byte in common.
  [[nodiscard]] bool meets(const byte_set& other) const noexcept {
    const std::uint64_t until = std::min(end, other.end);
    // Each skips to its next byte in turn, until both stop at the same one.
    for (std::uint64_t at = std::max(begin, other.begin); at < until;) {
      const std::uint64_t own = first_from(at, until);
      at = other.first_from(own, until);
      if (at == own) return at < until;
    }
    return false;
  }

  /// Whether it has every byte of `other`.
  [[nodiscard]] bool covers(const byte_set& other) const noexcept {
    if (other.begin < begin || end < other.end) return false;
    return blocks == nullptr || other.all_runs([this](std::uint64_t first, std::uint64_t last) {
      return gap_from(first, last) == last;
    });
  }

  /// Calls `accept(first, last)` for each stretch without a gap, lowest first, while that is true.
  template <std::predicate<std::uint64_t, std::uint64_t> Accept>
  bool all_runs(Accept accept) const {
    for (std::uint64_t first = begin; first < end;) {
      const std::uint64_t last = gap_from(first, end);
      if (!accept(first, last)) return false;
      first = first_from(last, end);
    }
    return true;
  }

 private:
  // Both take a range within [begin, end], and return `until` if they find nothing before it.

  [[nodiscard]] std::uint64_t first_from(std::uint64_t from, std::uint64_t until) const noexcept {
    if (blocks == nullptr || from >= until) return from;
    const std::uint64_t found = blocks->next(number_at(from), number_at(until - 1) + 1);
    return std::clamp(start_of(found), from, until);
  }

  [[nodiscard]] std::uint64_t gap_from(std::uint64_t from, std::uint64_t until) const noexcept {
    if (blocks == nullptr) return until;
    std::uint64_t number = number_at(from);
    while (start_of(number) < until && blocks->next(number, number + 1) == number) ++number;
    return std::clamp(start_of(number), from, until);
  }

  [[nodiscard]] std::uint64_t number_at(std::uint64_t byte) const noexcept {
    return blocks->lowest() + (byte - begin) / blocks->block_bytes();
  }

  [[nodiscard]] std::uint64_t start_of(std::uint64_t number) const noexcept {
    return begin + (number - blocks->lowest()) * blocks->block_bytes();
  }
};

}  // namespace seam::detail
