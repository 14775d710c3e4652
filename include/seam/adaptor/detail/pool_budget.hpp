#pragma once

#include <array>
#include <cstddef>

#include <seam/adaptor/detail/size_classes.hpp>
#include <seam/adaptor/pool_options.hpp>
#include <seam/core/size.hpp>

namespace seam::detail {

/// How much a pool holds before it prefers recycling to growing: a little over the peak in use.
/// Having to buy again a size that it gave back raises that, so a repeating workload settles.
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
    const std::size_t allowance = larger(peak_ + peak_ / 4 + extra_, least_allowance);
    return held_ - idle + more > smaller(allowance, limit());
  }

  /// The slab to buy for a request that could share it.
  [[nodiscard]] std::size_t slab_for(std::size_t bytes) const noexcept {
    std::size_t size = larger(held_ / 16, options_.slab_bytes);
    if (!within_limit(size)) size = limit() - held_;
    return larger(size, bytes);
  }

  void observe(std::size_t in_use) noexcept {
    if (in_use > peak_) peak_ = in_use;
  }

  void allow(std::size_t bytes) noexcept { extra_ += bytes; }

  void bought(std::size_t bytes) noexcept {
    held_ += bytes;
    if (unsigned& given = given_back_[classes.of(bytes)]; given != 0) {
      --given;
      allow(bytes);
    }
  }

  /// `unasked` is true if the pool chose to, and false after a `trim` or a failure.
  void gave_back(std::size_t bytes, bool unasked) noexcept {
    held_ -= bytes;
    if (unasked) ++given_back_[classes.of(bytes)];
  }

  void start_afresh() noexcept {
    peak_ = extra_ = 0;
    given_back_ = {};
  }

 private:
  static constexpr std::size_t least_allowance = std::size_t{16} << 20U;
  static constexpr size_classes classes{1};

  pool_options options_;
  std::size_t held_ = 0;
  std::size_t peak_ = 0;
  std::size_t extra_ = 0;
  std::array<unsigned, size_classes::count> given_back_{};
};

}  // namespace seam::detail
