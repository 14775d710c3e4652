#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>

#include <seam/adaptor/pool_options.hpp>
#include <seam/memory/detail/size_classes.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

struct pool_totals {
  std::size_t held = 0;
  std::size_t handed_out = 0;
  std::size_t purchases = 0;
};

/// What a request would do to a pool, given its budget.
enum class pool_prospect : unsigned char { fits, grows, grows_too_much };

/// Decides how much memory a pool may hold before it gives idle slabs back in place of growing: a
/// quarter more than the peak in use. If it has to buy a size again that it gave back, the
/// allowance rises, so that a repeating workload stops allocating upstream. The rise is bounded,
/// because a long run asks for every size again at some time.
class pool_budget {
 public:
  explicit pool_budget(const pool_options& options) noexcept : options_{options} {}

  [[nodiscard]] std::size_t held() const noexcept { return held_; }
  [[nodiscard]] std::size_t limit() const noexcept { return options_.limit; }

  /// Blocks above this size are not rounded up, because the waste would be a large share of the
  /// limit.
  [[nodiscard]] std::size_t exact_above() const noexcept {
    if (options_.exact) return 0;
    return limit() == std::numeric_limits<std::size_t>::max() ? limit() : limit() / 1024;
  }

  /// Whether holding `bytes` is too much, when the program is using `in_use`.
  [[nodiscard]] bool exceeded_by(std::size_t bytes, std::size_t in_use) const noexcept {
    const std::size_t peak = std::max(peak_, in_use);
    const std::size_t allowance = peak + peak / 4 + std::min(bought_again_, 2 * peak) + reserved_;
    return bytes > std::min(std::max(allowance, least_allowance), limit());
  }

  /// The size of a slab that small blocks share. It is a small part of the limit, because one live
  /// block keeps the whole slab allocated.
  [[nodiscard]] std::size_t slab_bytes() const noexcept {
    return std::min(std::max(held_ / 16, options_.slab_bytes), limit() / 64);
  }

  /// True if a block of `bytes` should not be cut from an idle slab of `slab` bytes. The small
  /// block would keep the large slab from being freed to make room under the limit.
  [[nodiscard]] bool would_strand(std::size_t slab, std::size_t bytes) const noexcept {
    return bytes <= slab / 16 && slab > limit() / 16 && slab < limit() - limit() / 16;
  }

  void note_use(std::size_t in_use) noexcept { peak_ = std::max(peak_, in_use); }
  void note_reserve(std::size_t bytes) noexcept { reserved_ += bytes; }

  void note_purchase(std::size_t bytes) noexcept {
    held_ += bytes;
    if (sales& past = given_back_[classes.of(bytes)]; past.count != 0 && bytes <= past.largest) {
      --past.count;
      bought_again_ += bytes;
    }
  }

  /// `surplus` is true if the pool chose to give the slab back, and false if it had to.
  void note_release(std::size_t bytes, bool surplus) noexcept {
    held_ -= bytes;
    if (!surplus) return;
    sales& past = given_back_[classes.of(bytes)];
    past = {past.count + 1, std::max(past.largest, bytes)};
  }

  void forget_history() noexcept {
    peak_ = bought_again_ = reserved_ = 0;
    given_back_ = {};
  }

 private:
  struct sales {
    std::size_t count = 0;
    std::size_t largest = 0;
  };

  static constexpr std::size_t least_allowance = std::size_t{16} << 20U;
  static constexpr size_classes classes{1};

  pool_options options_;
  std::size_t held_ = 0;
  std::size_t peak_ = 0;
  std::size_t bought_again_ = 0;
  std::size_t reserved_ = 0;
  std::array<sales, size_classes::count> given_back_{};
};

}  // namespace seam::detail
