#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <sstream>
#include <string>
#include <vector>

namespace seam::examples {

/// The times of one method, in ascending order.
struct latencies {
  std::string name;
  std::vector<double> microseconds;

  /// The time that `share` of the steps did not exceed.
  [[nodiscard]] double quantile(double share) const {
    return microseconds[static_cast<std::size_t>(share * double(microseconds.size() - 1))];
  }
};

/// An SVG picture of each method's histogram, on a logarithmic time axis from 1 to 100 µs. The
/// first and last bins take the times beyond.
inline std::string latency_plot(const std::string& title, std::span<const latencies> methods) {
  constexpr std::size_t bins = 200;
  constexpr double left = 20, width = 680, top = 36, row = 90;
  constexpr std::array colours{"#c44e52", "#dd8452", "#4c72b0"};
  const double bottom = top + row * double(methods.size());
  const auto across = [](double time) { return std::clamp(std::log10(time) / 2, 0.0, 1.0); };

  std::ostringstream svg;
  svg.precision(1);
  svg << std::fixed << "<svg xmlns='http://www.w3.org/2000/svg' width='720' height='" << bottom + 30
      << "' font-family='sans-serif' font-size='13'>\n"
      << "<rect width='100%' height='100%' fill='white'/>\n";
  const auto label = [&](double x, double y, const char* anchor, const auto&... words) {
    svg << "<text x='" << x << "' y='" << y << "' text-anchor='" << anchor << "'>";
    (svg << ... << words) << "</text>\n";
  };
  label(left, 20, "start", title);
  for (const int tick : {1, 2, 5, 10, 20, 50, 100}) {
    const double x = left + width * across(tick);
    svg << "<path stroke='#ddd' d='M" << x << ' ' << top << 'V' << bottom << "'/>\n";
    label(x, bottom + 18, "middle", tick);
  }
  for (std::size_t i = 0; i < methods.size(); ++i) {
    std::array<double, bins> counts{};
    for (const double time : methods[i].microseconds) {
      ++counts[std::min(static_cast<std::size_t>(across(time) * bins), bins - 1)];
    }
    const double base = top + row * double(i + 1);
    const double scale = (row - 10) / *std::max_element(counts.begin(), counts.end());
    const char* const colour = colours[i % colours.size()];
    svg << "<path fill='" << colour << "' stroke='" << colour << "' d='M" << left << ' ' << base;
    for (const double count : counts) svg << 'V' << base - count * scale << 'h' << width / bins;
    svg << 'V' << base << "z'/>\n";
    label(left + width - 4, base - 50, "end", methods[i].name);
    label(left + width - 4, base - 32, "end", "median ", methods[i].quantile(0.5), ", 99% ",
          methods[i].quantile(0.99));
  }
  svg << "</svg>\n";
  return svg.str();
}

}  // namespace seam::examples
