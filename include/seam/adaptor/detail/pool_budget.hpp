#pragma once

#include <array>
#include <cstddef>

#include <seam/adaptor/detail/size_classes.hpp>
#include <seam/adaptor/pool_options.hpp>
#include <seam/core/size.hpp>

namespace seam::detail {

/// How much a pool holds before it prefers recycling to growing: a little over the peak in use.
/// Having to buy again a size that it gave back raises that, so a repeating workload settles. The
/// rise is bounded, since in a long enough run every size comes back.
class pool_budget {
 public:
  explicit pool_budget(const pool_options& options) noexcept : options_{options} {}

  [[nodiscard]] std::size_t held() const noexcept { return held_; }
  [[nodiscard]] std::size_t limit() const noexcept { return options_.limit; }
  [[nodiscard]] bool within_limit(std::size_t more) const noexcept {
    return more <= limit() - held_;
  }

  /// Whether `more` bytes are too many even after giving back `idle` ones.
  [[nodiscard]] bool exceeded_by(std::size_t more, std::size_t idle = 0) const noexcept {
    const std::size_t allowance =
        larger(peak_ + peak_ / 4 + smaller(regretted_, 2 * peak_) + reserved_, least_allowance);
    return held_ - idle + more > smaller(allowance, limit());
  }

  /// The slab to buy for a request that could share it. It serves one side and one alignment, so
  /// it leaves most of the limit to others.
  [[nodiscard]] std::size_t slab_for(std::size_t bytes) const noexcept {
    std::size_t size = smaller(larger(held_ / 16, options_.slab_bytes), limit() / 8);
    if (!within_limit(size)) size = limit() - held_;
    return larger(size, bytes);
  }

  void observe(std::size_t in_use) noexcept {
    if (in_use > peak_) peak_ = in_use;
  }

  void reserved(std::size_t bytes) noexcept { reserved_ += bytes; }

  void bought(std::size_t bytes) noexcept {
    held_ += bytes;
    if (sales& past = given_back_[classes.of(bytes)]; past.count != 0 && bytes <= past.largest) {
      --past.count;
      regretted_ += bytes;
    }
  }

  /// `unasked` is true if the pool chose to, and false after a `trim` or a failure.
  void gave_back(std::size_t bytes, bool unasked) noexcept {
    held_ -= bytes;
    if (!unasked) return;
    sales& past = given_back_[classes.of(bytes)];
    past = {past.count + 1, larger(past.largest, bytes)};
  }

  void start_afresh() noexcept {
    peak_ = regretted_ = reserved_ = 0;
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
  std::size_t regretted_ = 0;  // Given back, and then bought again.
  std::size_t reserved_ = 0;
  std::array<sales, size_classes::count> given_back_{};
};

}  // namespace seam::detail
