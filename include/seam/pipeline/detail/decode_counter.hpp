#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <tuple>

#include <seam/pipeline/pipeline_report.hpp>
#include <seam/scratchpad/tiled_array.hpp>

namespace seam::detail {

/// Tells a report, when it ends, how many chunks of a pipeline's arrays were decoded again.
template <std::size_t Count>
class decode_counter {
 public:
  template <class... Arrays>
  decode_counter(const std::tuple<Arrays...>& arrays, pipeline_report* report) noexcept
      : sources_{std::apply(
            [](const auto&... each) { return std::array{internals::of(each).access.chunks...}; },
            arrays)},
        report_{report},
        before_{report != nullptr ? total() : 0} {}

  decode_counter(const decode_counter&) = delete;
  decode_counter& operator=(const decode_counter&) = delete;

  ~decode_counter() {
    if (report_ != nullptr) report_->chunks_decoded_again = total() - before_;
  }

 private:
  /// Two arrays may have one source, which counts once.
  [[nodiscard]] std::size_t total() const noexcept {
    std::size_t sum = 0;
    for (auto each = sources_.begin(); each != sources_.end(); ++each) {
      if (*each == nullptr || std::find(sources_.begin(), each, *each) != each) continue;
      sum += (*each)->decoded_again();
    }
    return sum;
  }

  std::array<chunk_hook*, Count> sources_;
  pipeline_report* report_;
  std::size_t before_;
};

}  // namespace seam::detail
