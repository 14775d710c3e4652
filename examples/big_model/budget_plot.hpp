#pragma once

#include "big_model/measurement.hpp"

#include <algorithm>
#include <span>
#include <sstream>
#include <string>

namespace seam::examples {

/// An SVG picture of the time of a pass against the budget. The resident run is a dashed line.
inline std::string budget_plot(std::span<const measurement> runs) {
  constexpr double left = 70, width = 600, bottom = 340, height = 290;
  const double widest = mebibytes(std::ranges::max(runs, {}, &measurement::budget).budget);
  const double slowest = std::ranges::max(runs, {}, &measurement::milliseconds).milliseconds;

  std::ostringstream svg;
  svg.precision(1);
  svg << std::fixed << "<svg xmlns='http://www.w3.org/2000/svg' width='720' height='390'"
      << " font-family='sans-serif' font-size='13'>\n"
      << "<rect width='100%' height='100%' fill='white'/>\n";
  const auto label = [&](double x, double y, const char* anchor, const auto& words) {
    svg << "<text x='" << x << "' y='" << y << "' text-anchor='" << anchor << "'>" << words
        << "</text>\n";
  };
  label(20, 26, "start", "milliseconds a pass");
  label(left + width / 2, bottom + 40, "middle", "budget in MiB");
  for (const double part : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    const double y = bottom - height * part;
    svg << "<path stroke='#ddd' d='M" << left << ' ' << y << 'h' << width << "'/>\n";
    label(left - 8, y + 4, "end", slowest * part);
    label(left + width * part, bottom + 18, "middle", widest * part);
  }
  std::string points;
  for (const measurement& run : runs) {
    const double x = left + width * mebibytes(run.budget) / widest;
    const double y = bottom - height * run.milliseconds / slowest;
    if (run.budget == 0) {
      svg << "<path stroke='#c44e52' stroke-dasharray='6' d='M" << x << ' ' << y << 'h' << width
          << "'/>\n";
      label(x + 4, y - 6, "start", "resident");
    } else {
      svg << "<circle fill='#4c72b0' r='4' cx='" << x << "' cy='" << y << "'/>\n";
      points += std::to_string(x) + ',' + std::to_string(y) + ' ';
    }
  }
  svg << "<polyline fill='none' stroke='#4c72b0' points='" << points << "'/>\n</svg>\n";
  return svg.str();
}

}  // namespace seam::examples
