#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace seam::examples::spectra {

/// A picture of any number of spectra, in bounded memory: whenever it is full, pairs of rows merge.
class waterfall {
 public:
  static constexpr std::size_t most_rows = 1024;
  static constexpr double range_in_decibels = 80;

  explicit waterfall(std::size_t channels) : channels_{channels} {}

  [[nodiscard]] std::size_t spectra() const { return spectra_; }

  void add(std::span<const float> spectrum) {
    if (spectra_ == most_rows * per_row_) merge_pairs();
    const std::size_t start = spectra_++ / per_row_ * channels_;
    sums_.resize(start + channels_);
    for (std::size_t i = 0; i < channels_; ++i) sums_[start + i] += spectrum[i];
  }

  /// As a PGM file. Time runs downwards, and white is the strongest power.
  [[nodiscard]] std::string picture() const {
    std::vector<double> powers = sums_;
    for (std::size_t i = 0; i < powers.size(); ++i) {
      powers[i] /= static_cast<double>(std::min(per_row_, spectra_ - i / channels_ * per_row_));
    }
    const double strongest = powers.empty() ? 0 : std::ranges::max(powers);
    std::string file = "P5\n" + std::to_string(channels_) + ' ' +
                       std::to_string(powers.size() / channels_) + "\n255\n";
    for (const double power : powers) {
      const double level =
          power > 0 ? 1 + 10 * std::log10(power / strongest) / range_in_decibels : 0;
      file += static_cast<char>(std::lround(255 * std::max(level, 0.0)));
    }
    return file;
  }

 private:
  void merge_pairs() {
    for (std::size_t i = 0; i < sums_.size() / 2; ++i) {
      const std::size_t upper = i + i / channels_ * channels_;
      sums_[i] = sums_[upper] + sums_[upper + channels_];
    }
    sums_.resize(sums_.size() / 2);
    per_row_ *= 2;
  }

  std::size_t channels_;
  std::size_t spectra_ = 0;
  std::size_t per_row_ = 1;
  std::vector<double> sums_;
};

}  // namespace seam::examples::spectra
