#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace seam::detail {

/// Which bytes of a block were written, as one bit for each.
class byte_marks {
 public:
  /// It changes nothing while any thread may be marking.
  void reserve(std::size_t bytes) {
    if (words_.empty()) words_.resize((bytes + 63) / 64);
  }

  void clear() noexcept { words_ = std::vector<std::uint64_t>{}; }

  /// Returns how many of them were not marked before.
  std::size_t mark(std::size_t first, std::size_t count) noexcept {
    std::size_t fresh = 0;
    for (std::size_t length = 0; count != 0; first += length, count -= length) {
      length = std::min(count, 64 - first % 64);
      const std::uint64_t bits = ~std::uint64_t{0} >> (64 - length) << first % 64;
      std::uint64_t& word = words_[first / 64];
      fresh += (word & bits) == 0 ? length : static_cast<std::size_t>(std::popcount(bits & ~word));
      word |= bits;
    }
    return fresh;
  }

  /// Calls `visit(first, count)` for each run of the first `bytes` that is `marked`, or is not.
  template <class Visit>
  void for_each_run(bool marked, std::size_t bytes, Visit visit) const {
    for (std::size_t first = next(marked, 0, bytes); first < bytes;) {
      const std::size_t end = next(!marked, first, bytes);
      visit(first, end - first);
      first = next(marked, end, bytes);
    }
  }

  /// Sets each byte that is not marked to that of `from`, or to zero if `from` is null.
  void fill_rest(std::byte* to, const std::byte* from, std::size_t bytes) const noexcept {
    for_each_run(false, bytes, [&](std::size_t first, std::size_t count) {
      from != nullptr ? std::copy_n(from + first, count, to + first)
                      : std::fill_n(to + first, count, std::byte{0});
    });
  }

 private:
  /// The first such byte from `at` on, or `limit`.
  [[nodiscard]] std::size_t next(bool marked, std::size_t at, std::size_t limit) const noexcept {
    for (; at < limit; at += 64 - at % 64) {
      const std::uint64_t rest = (marked ? words_[at / 64] : ~words_[at / 64]) >> at % 64;
      if (rest != 0) return std::min(at + static_cast<std::size_t>(std::countr_zero(rest)), limit);
    }
    return limit;
  }

  std::vector<std::uint64_t> words_;
};

}  // namespace seam::detail
